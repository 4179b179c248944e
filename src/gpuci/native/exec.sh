# $GPUCI_EXEC [--gpus N|all] [--slots K] [--] COMMAND...
# Waits for a slot on N of this job's GPUs, and runs the command in it. It needs only sh and flock.
# The job's own stub sets gpuci_gpus, gpuci_masks, gpuci_slots, gpuci_locks and gpuci_rocr.
# Every name has that prefix, since the command inherits any variable that was exported before.
# shellcheck shell=sh disable=SC2154

gpuci_fail() {
  echo "GPUCI_EXEC: $1" >&2
  exit 2
}

gpuci_wanted=1
while :; do
  case ${1-} in
  --gpus=*) gpuci_wanted=${1#*=} ;;
  --slots=*) gpuci_slots=${1#*=} ;;
  --gpus) gpuci_wanted=${2-} && [ $# -gt 1 ] && shift ;;
  --slots) gpuci_slots=${2-} && [ $# -gt 1 ] && shift ;;
  --) shift && break ;;
  -*) gpuci_fail "there is no option $1. Give --gpus or --slots" ;;
  *) break ;;
  esac
  shift
done

gpuci_count=0
for gpuci_gpu in $gpuci_gpus; do gpuci_count=$((gpuci_count + 1)); done
[ "$gpuci_wanted" = all ] && gpuci_wanted=$gpuci_count
case $gpuci_wanted in '' | *[!0-9]*) gpuci_fail "--gpus takes a number, or all" ;; esac
case $gpuci_slots in '' | 0* | *[!0-9]*) gpuci_fail "--slots takes a number from 1 up" ;; esac
[ $# -gt 0 ] || gpuci_fail "name a command to run"
# So that the same script serves on a target that has no GPU.
[ "$gpuci_count" -gt 0 ] || exec "$@"
[ "$gpuci_wanted" -le "$gpuci_count" ] ||
  gpuci_fail "this job has $gpuci_count GPUs, not $gpuci_wanted. Raise the suite's \`gpus\`"
# A command that has a slot already would wait for itself.
case ${GPUCI_IN_SLOT-} in
*":$gpuci_locks")
  [ "$gpuci_wanted" -le "${GPUCI_IN_SLOT%%:*}" ] || gpuci_fail "the outer call has too few GPUs"
  exec "$@"
  ;;
esac
export GPUCI_IN_SLOT="$gpuci_wanted:$gpuci_locks"
command -v flock >/dev/null || gpuci_fail "flock is not on the PATH. Install util-linux"

# With one slot, a command has its GPU alone, whatever --slots the others give. Sets gpuci_file.
gpuci_is_free() {
  if [ "$gpuci_slots" = 1 ]; then
    gpuci_file=$gpuci_number-alone
    : >>"$gpuci_locks/$gpuci_file"
    set -- "$gpuci_locks/$gpuci_number"-*
  else
    gpuci_file=$gpuci_number-$gpuci_slot
    set -- "$gpuci_locks/$gpuci_file" "$gpuci_locks/$gpuci_number-alone"
  fi
  for gpuci_path; do flock -n 7 7>>"$gpuci_path" || return; done
}

# Slot 0 of every GPU comes before slot 1 of any. Sets gpuci_taken and gpuci_files.
gpuci_find_slots() {
  gpuci_taken=, gpuci_files='' gpuci_left=$gpuci_wanted gpuci_slot=0
  while [ "$gpuci_slot" -lt "$gpuci_slots" ]; do
    gpuci_number=0
    for gpuci_gpu in $gpuci_gpus; do
      [ "$gpuci_left" -gt 0 ] || return 0
      gpuci_number=$((gpuci_number + 1))
      case $gpuci_taken in *",$gpuci_gpu,"*) continue ;; esac
      gpuci_is_free || continue
      gpuci_taken=$gpuci_taken$gpuci_gpu,
      gpuci_files="$gpuci_files $gpuci_file"
      gpuci_left=$((gpuci_left - 1))
    done
    gpuci_slot=$((gpuci_slot + 1))
  done
  [ "$gpuci_left" = 0 ]
}

# Only the first in line looks for slots, so those that it finds stay free, and none is starved.
exec 9>>"$gpuci_locks/line"
flock 9 || gpuci_fail "could not lock $gpuci_locks/line"
gpuci_looks=0
until gpuci_find_slots 9>&-; do
  gpuci_looks=$((gpuci_looks + 1))
  [ "$gpuci_looks" != 1000 ] || echo "GPUCI_EXEC: waiting for a slot" >&2
  { sleep 0.05 || sleep 1; } 9>&- 2>/dev/null
done

gpuci_taken=${gpuci_taken#,}
for gpuci_name in $gpuci_masks; do
  case $gpuci_name in
  CUDA_DEVICE_ORDER) export CUDA_DEVICE_ORDER=PCI_BUS_ID ;;
  *) export "$gpuci_name=${gpuci_taken%,}" ;;
  esac
done
[ -z "$gpuci_rocr" ] || export ROCR_VISIBLE_DEVICES="$gpuci_rocr"

# The command inherits its locks, so they last exactly as long as it does, however it ends.
# sh has few descriptors, so further GPUs are held by a chain of flock processes.
set -- sh -c 'flock -u 9; exec "$@" 9>&-' sh "$@"
gpuci_first=yes
for gpuci_file in $gpuci_files; do
  if [ "$gpuci_first" ]; then
    exec 8>>"$gpuci_locks/$gpuci_file"
    flock 8
  else
    set -- flock "$gpuci_locks/$gpuci_file" "$@"
  fi
  gpuci_first=
done
exec "$@"
