# az ml environment create --file environment.yml
$schema: https://azuremlschemas.azureedge.net/latest/environment.schema.json
name: snapml
description: The snapml program, built for CPUs with Open MPI
build:
  # The repository's root.
  path: ../../..
  dockerfile_path: examples/cluster/azure/Dockerfile
