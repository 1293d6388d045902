# EKS with managed node groups named system, tasks, builds and gpu, the EBS CSI driver and NVIDIA's device plugin.
# Enforce NetworkPolicy with Calico or Cilium: the VPC CNI's own agent may skip pods that have no owner, as Proctor's.
# Give the tasks group the kubelet settings podPidsLimit and singleProcessOOMKill, in its launch template's NodeConfig.
# Give every group more than the default disk of 20 GiB. Require IMDSv2 with a hop limit of 1 on all nodes.
# The nodes' security group must let the control plane in on ports 8443 and 9443.
image: registry.example.org/proctor/proctor:0.1.0
registry:
  repository: registry.example.org/proctor/tasks
  # ECR's passwords last 12 hours, so keep this Secret fresh in proctor, proctor-tasks and proctor-builds.
  existingSecret: ecr-login
pools:
  system: {nodeSelector: {eks.amazonaws.com/nodegroup: system}}
  tasks: {nodeSelector: {eks.amazonaws.com/nodegroup: tasks}}
  builds: {nodeSelector: {eks.amazonaws.com/nodegroup: builds}}
  gpu: {nodeSelector: {eks.amazonaws.com/nodegroup: gpu}}
store: {storageClassName: gp3, size: 500Gi}  # create this class first
