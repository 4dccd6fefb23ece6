#!/usr/bin/env bash
# A benchmark as a Slurm job, which goes on by itself after each time limit. Activate the environment, export the
# provider's key, and give the flags of `morpheus-ray run`:
#
#     sbatch --nodes=4 --cpus-per-task=32 --time=12:00:00 cluster/slurm.sbatch --model openai:gpt-6.1-sol --repetitions 3
#
# PORTS=20000-20999  keeps Ray to the ports that your site allows. By default the system chooses free ones.
# MAX_RESTARTS=20    is how often the job may be requeued.
#
#SBATCH --job-name=morpheus-ray
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=2G
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@180
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

scratch=$(mktemp -d) head='' nodes='' driver='' is_time_up=''
wait_for() { # a file, which a process fills once it is up
  until [[ -s $1 ]]; do
    kill -0 "$2" 2>/dev/null || exit 2
    sleep 1
  done
}
stop() {
  kill "$1" 2>/dev/null || true
  wait "$1" 2>/dev/null || true
}
finish() {
  trap '' USR1 TERM
  stop "$driver"
  if [[ $nodes ]]; then # A stopped srun would kill the nodes before they have cleaned up.
    scancel --quiet --signal=TERM "$SLURM_JOB_ID" || true
    timeout 20 tail --pid="$nodes" -f /dev/null || true
  fi
  stop "$nodes"
  stop "$head"
  rm -rf "$scratch"
  [[ $is_time_up ]] || return 0
  if ((${SLURM_RESTART_COUNT:-0} < ${MAX_RESTARTS:-20})); then
    echo "The time is nearly up. The job goes back into the queue."
    scontrol requeue "$SLURM_JOB_ID"
  else
    echo "The time is nearly up, and MAX_RESTARTS is reached. Submit this script with --recover-run to go on." >&2
  fi
}
trap finish EXIT
trap 'is_time_up=yes; exit 1' USR1
trap 'exit 143' TERM

results=benchmark_runs run='' flags=()
while (($#)); do
  case $1 in
    --results-dir) results=${2:?needs a value} && shift ;;
    --results-dir=*) results=${1#*=} ;;
    --recover-run | --recover-run=*) run=given && flags+=("$1") ;;
    *) flags+=("$1") ;;
  esac
  shift
done

latest_run() {
  python - "$1" <<'PYTHON'
import sys

from morpheus_ray.actors.job_folders import lasting
from morpheus_ray.bench.plan import PLAN_FILE
from morpheus_ray.results.locations import locate

print(max((plan.parent.parent.name for plan in lasting(locate(sys.argv[1])).glob(f"*/{PLAN_FILE}")), default=""))
PYTHON
}

# The job keeps its id when it is requeued, and so finds its run again in a folder of its own.
if [[ -z $run ]]; then
  place=${results%%\?*}
  own=${place%/}/slurm-$SLURM_JOB_ID query=${results#"$place"}
  ((${SLURM_RESTART_COUNT:-0} == 0)) || run=$(latest_run "$own$query")
  if [[ $run ]]; then
    flags=(--recover-run "$own/$run$query" --continue-incomplete)
  else
    flags+=(--results-dir "$own$query")
  fi
fi

# The token reaches the other nodes in the environment, which only its owner can read.
export RAY_AUTH_MODE=token
RAY_AUTH_TOKEN=$(ray get-auth-token --generate)
export RAY_AUTH_TOKEN

node=(python -m morpheus_ray.actors.node_launcher --ports "${PORTS:-}")
"${node[@]}" --address-file "$scratch/address" &
head=$!
wait_for "$scratch/address" "$head"
address=$(<"$scratch/address")

# One simulation node on each machine, with the cores and memory that the job has there. The run outlives any of them.
# shellcheck disable=SC2016 # Each node reads its own variables.
srun --nodes="$SLURM_JOB_NUM_NODES" --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 --whole --export=ALL \
  --kill-on-bad-exit=0 --wait=0 --no-kill bash -c 'exec "$@" --cpus "$SLURM_CPUS_ON_NODE" \
    --memory-mb "${SLURM_MEM_PER_NODE:-$((${SLURM_MEM_PER_CPU:-0} * SLURM_CPUS_ON_NODE))}"' \
  node "${node[@]}" --head "$address" > >(tee "$scratch/joined") &
nodes=$!
wait_for "$scratch/joined" "$nodes"

PYTHONUNBUFFERED=1 python -m morpheus_ray.bench "${flags[@]}" --address "$address" &
driver=$!
wait "$driver"
