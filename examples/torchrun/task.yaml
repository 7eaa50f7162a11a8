# Four training processes on two nodes, by torchrun with no flags:
#
#   kubectl create configmap train --from-file examples/torchrun/train_ddp.py
#   kubectl apply -f examples/torchrun/task.yaml
#   kubectl wait --for=condition=Settled tw/train --timeout 10m
#   kubectl logs --selector taskworker.dev/task=train
apiVersion: taskworker.dev/v1alpha1
kind: TaskWorker
metadata:
  name: train
spec:
  nodes: 2
  resource_spec:
    "@default": {num_of_gpus: 2}   # on each node
  timeouts: {runSeconds: 600}
  template:
    spec:
      containers:
      - name: worker
        image: pytorch/pytorch   # or any other with torchrun
        command: [torchrun, /example/train_ddp.py]
        volumeMounts:
        - {name: example, mountPath: /example}
        - {name: shared-memory, mountPath: /dev/shm}
      volumes:
      - {name: example, configMap: {name: train}}
      - {name: shared-memory, emptyDir: {medium: Memory}}   # NCCL outgrows the default 64 MiB
