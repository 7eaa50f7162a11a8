# One task on one GPU:
#
#   kubectl apply -f examples/hello.yaml
#   kubectl wait --for=condition=Settled tw/hello
#   kubectl get tw hello
#   kubectl logs --selector taskworker.dev/task-uid
apiVersion: taskworker.dev/v1alpha1
kind: TaskWorker
metadata:
  name: hello
spec:
  resource_spec:
    "@default": {num_of_gpus: 1, memory: 64Mi}
  timeouts: {runSeconds: 60}
  template:
    spec:
      containers:
      - name: worker
        # `./dev cluster` has this image on every node. On another cluster, name any with a shell.
        image: localhost/busybox:dev
        command: [sh, -c, 'echo "Hello from $HOSTNAME"']
