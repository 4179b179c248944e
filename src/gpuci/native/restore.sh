# Sourced ahead of each script of a suite with secrets, in place of the file that setup.sh wrote.
# That file may hold what was derived from a secret, so its text arrives as the secrets do.
# shellcheck shell=sh disable=SC2154

eval "$gpuci_exports"
unset gpuci_exports
