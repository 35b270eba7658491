#!/bin/sh
# One regression as a Slurm job array, with a shard for each task. Arguments go to `cosim regress`:
#
#   cargo build --release -p cosim
#   sbatch --array=1-20 scripts/regress.sbatch --seeds 1000
#
# The nodes must share this folder, and have Verilator and a C++ compiler for models that are not
# yet cached. COSIM names another executable. A task that is requeued goes on where it stopped.
#
#SBATCH --job-name=nvl-regress
#SBATCH --array=1-4
#SBATCH --cpus-per-task=1
#SBATCH --output=nvl-regress-%A-%a.log
#SBATCH --open-mode=append
#SBATCH --requeue
set -eu

# Shards are numbered over the whole range, so that a gap in --array leaves its shard undone
# rather than running another twice.
shard=$((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN + 1))
shards=$((SLURM_ARRAY_TASK_MAX - SLURM_ARRAY_TASK_MIN + 1))
export NVL_CACHE="${NVL_CACHE:-$PWD/target/models}"

exec "${COSIM:-target/release/cosim}" regress --shard "$shard/$shards" --resume \
    --jobs "${SLURM_CPUS_PER_TASK:-1}" --out "target/regress/$SLURM_ARRAY_JOB_ID" "$@"
