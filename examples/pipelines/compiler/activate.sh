# Plays the part of `conda activate`.
export INSTALL_FOLDER="$TMPDIR/tinyc-$GPUCI_COMMIT"
export PATH="$INSTALL_FOLDER/bin:$PATH"
mkdir -p "$INSTALL_FOLDER/bin"
