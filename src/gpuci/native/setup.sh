# Sourced ahead of a suite's `setup`, to write what that changes in the environment to $gpuci_saved.
# What it leaves alone is not written, since that may differ from job to job, or be secret.
# shellcheck shell=sh disable=SC2154

# A value with several lines can add names here that are not set, and the loop passes over those.
gpuci_names=$(export -p | while IFS= read -r line; do
  line=${line%%=*} && line=${line##* }
  case $line in '' | [0-9]* | *[!A-Za-z0-9_]*) ;; *) echo "$line" ;; esac
done)
for gpuci_name in $gpuci_names; do
  eval "[ -z \"\${$gpuci_name+set}\" ] || gpuci_was_$gpuci_name=\"set\$$gpuci_name\""
done

# Takes the exit code. A subshell does the work, so that the script's own traps lose nothing.
gpuci_save() {
  set +aeux
  (
    unset IFS
    for gpuci_name in $gpuci_names; do
      eval "gpuci_was=\$gpuci_was_$gpuci_name gpuci_is=\${$gpuci_name+set}\$$gpuci_name"
      [ "$gpuci_was" ] && [ -z "$gpuci_is" ] && gpuci_gone="$gpuci_gone $gpuci_name"
      [ "$gpuci_was" = "$gpuci_is" ] && gpuci_own="$gpuci_own $gpuci_name"
    done
    for gpuci_name in $gpuci_gone; do
      case " $gpuci_own " in *" $gpuci_name "*) ;; *) echo "unset $gpuci_name" ;; esac
    done
    for gpuci_name in $gpuci_own; do command unset "$gpuci_name"; done
    export -p
  ) >"$gpuci_saved" 2>/dev/null
  exit "$1"
}

# This stays only if the script ends by `exec`, or by `exit` under a trap of its own.
echo 'echo "gpuci: setup left by exec or exit, and its variables were lost. Let it end"; exit 1' \
  >"$gpuci_saved"
trap 'gpuci_save $?' EXIT
