# shellcheck shell=bash disable=SC2034
# Sourced by run.sh. It starts a Python process beside the script, which checks the options, holds
# the experiment's lock and shows the results at the end. That process runs no stage.
data='' feats='' cmvn='' ali='' stack='' exp='' nj='' passes='' fmllr='' graph=''
unset ASRDNN_RUN ASRDNN_LOG

asrdnn_pipes=$(mktemp -d)
mkfifo "$asrdnn_pipes/status" "$asrdnn_pipes/answers"
( # In a subshell, so that a `wait` in a stage does not wait for it.
  {
    trap '' INT TERM HUP PIPE
    asrdnn_status=0
    ASRDNN_SHELL=$$ ASRDNN_RECIPE=$0 "$ASRDNN_PYTHON" -P -m asrdnn run "$@" || asrdnn_status=$?
    printf 'exit=%s\0' "$asrdnn_status" >&19 2>/dev/null
  } 18<"$asrdnn_pipes/status" 19>"$asrdnn_pipes/answers" &
)
exec 18>"$asrdnn_pipes/status" 19<"$asrdnn_pipes/answers"
rm -r -- "$asrdnn_pipes"

# Sets the variables that the process sends, until it says to begin or gives an exit status.
asrdnn_listen() {
  local answer
  while IFS= read -r -d '' -u 19 answer; do
    case $answer in
      begin) return ;;
      exit=*) exec "$BASH" -c "exit $((${answer#exit=}))" ;;  # after a kill, `exit` would not set it
      *) printf -v "${answer%%=*}" %s "${answer#*=}" ;;
    esac
  done
  echo "error: the process that held the experiment's lock was killed; run again" >&2
  trap - EXIT
  exit 1
}

asrdnn_finish() {
  local status=$?
  trap '' INT PIPE
  echo "$status" >&18 2>/dev/null || true
  while true; do asrdnn_listen; done
}

trap 'exit 130' INT
trap asrdnn_finish EXIT
asrdnn_listen
export ASRDNN_RUN ASRDNN_RECIPE ASRDNN_COMMAND ASRDNN_FORCE ASRDNN_FIRST_STAGE
config=$exp/config.yaml

# stage N TITLE: true, after printing the title, unless --stage or --stop-stage leaves N out.
stage() {
  if ! [[ ${1:-} =~ ^[0-9]+(\.[0-9]+)?$ ]]; then
    echo "error: $0: '${1:-}' is not a stage number, such as 8 or 3.5" >&2
    exit 2
  fi
  if LC_ALL=C awk -v n="$1" -v first="$ASRDNN_FIRST_STAGE" -v last="$ASRDNN_LAST_STAGE" \
    'BEGIN { exit !((first != "" && n + 0 < first + 0) || (last != "" && n + 0 > last + 0)) }'; then
    return 1
  fi
  local title=${2:-stage}
  export ASRDNN_LOG=$exp/log/$1_${title%%[^[:alnum:]_]*}.log
  echo "$(date '+%H:%M:%S') stage $1, $title" >&2
}

# The names of the test sets in $data: test, and any further ones such as test_noisy.
test_sets() {
  local folder
  echo test
  for folder in "$data"/test?*; do
    if [ -f "$folder/wav.scp" ]; then echo "${folder##*/}"; fi
  done
}
