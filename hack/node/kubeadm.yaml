apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint:
  advertiseAddress: 192.0.2.10
nodeRegistration:
  name: cp1
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v${KUBERNETES_VERSION}
imageRepository: localhost
networking:
  serviceSubnet: 203.0.113.0/24
# The API server keeps kubeadm's flags. The rest is tuned for short tests.
etcd:
  local:
    imageTag: v${KUBERNETES_VERSION}
    extraArgs:
    - {name: quota-backend-bytes, value: "${NODE_ETCD_QUOTA}"}
controllerManager:
  extraArgs:
  - {name: leader-elect, value: "${NODE_LEADER_ELECT}"}
scheduler:
  extraArgs:
  - {name: leader-elect, value: "${NODE_LEADER_ELECT}"}
