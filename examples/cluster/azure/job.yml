# az ml job create --file job.yml --set inputs.data.path=FILE inputs.target=COLUMN
$schema: https://azuremlschemas.azureedge.net/latest/commandJob.schema.json
type: command
experiment_name: snapml
compute: azureml:snapml-cluster
environment: azureml:snapml@latest

# Azure ML starts this under mpirun, so it needs no snaprun.
command: >-
  snapml train snapboost-classifier "${{inputs.data}}" --target "${{inputs.target}}"
  --num-round ${{inputs.rounds}}
  --checkpoint "${{outputs.model}}/checkpoint" -o "${{outputs.model}}/snapboost.model"
resources:
  instance_count: 4
distribution:
  type: mpi
  process_count_per_instance: 1
environment_variables:
  # Open MPI would otherwise bind a rank, with all its threads, to one core or one socket.
  OMPI_MCA_hwloc_base_binding_policy: none

inputs:
  data:
    type: uri_file
    path: azureml://datastores/workspaceblobstore/paths/snapml/train.csv
    # Every node gets a copy, and each rank reads its part.
    mode: download
  target: last
  rounds: 1000
outputs:
  model:
    type: uri_folder
    # Mounted, so that the checkpoint outlasts the nodes and a restarted job resumes.
    mode: rw_mount
