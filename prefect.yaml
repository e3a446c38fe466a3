# `ql up` applies this file. So does `prefect --no-prompt deploy --all`, once the two pools exist.
name: ql-edit
prefect-version: 3.10.0

# Workers have the package installed. Without this line they would look for the folder that it was deployed from.
pull: []

definitions:
  job_variables: &job_variables
    # A relative path then starts from the worker's folder, not from a temporary one that is deleted with the store.
    working_dir: .
    env:
      PREFECT_FLOWS_HEARTBEAT_FREQUENCY: "30"
      PREFECT_LOGGING_EXTRA_LOGGERS: flows,tasks,storage,qlcore
      DO_NOT_TRACK: "1"
      # After a crash Prefect runs a script from a folder whose storage.py would hide our package of that name.
      PYTHONSAFEPATH: "1"
  cpu_pool: &cpu_pool
    name: ql-cpu
    job_variables: *job_variables

deployments:
  - name: batch
    description: Edit and score a batch of pictures, reusing whatever the store holds.
    entrypoint: ql_edit.deployed:edit_batch
    tags: [ql-edit]
    work_pool: *cpu_pool
    parameters:
      workers: 4

  - name: nightly
    description: Each night, edit and score whatever is new or changed.
    entrypoint: ql_edit.deployed:edit_batch
    tags: [ql-edit]
    work_pool: *cpu_pool
    parameters:
      manifest: ./nightly
      workers: 4
      command: nightly
    schedules:
      - slug: nightly
        cron: "0 2 * * *"
        timezone: UTC

  - name: gpu
    description: Shards of a ql-edit run. That run starts these.
    entrypoint: ql_edit.deployed:work_shards
    tags: [ql-edit]
    work_pool:
      name: ql-gpu
      job_variables: *job_variables
