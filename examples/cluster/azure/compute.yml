# az ml compute create --file compute.yml
$schema: https://azuremlschemas.azureedge.net/latest/amlCompute.schema.json
name: snapml-cluster
type: amlcompute
size: Standard_F32s_v2
# low_priority nodes cost less and can be taken away; the job's checkpoint allows for that.
tier: dedicated
min_instances: 0
max_instances: 4
idle_time_before_scale_down: 300
