# A training that gives its GPU to any task of a higher priority, and then goes on where it stopped.
# It needs a PersistentVolumeClaim named results.
#
#   kubectl create configmap long-training --from-file examples/preemptible/resumable.py
#   kubectl apply -f examples/preemptible/task.yaml
apiVersion: taskworker.dev/v1alpha1
kind: TaskWorker
metadata:
  name: long-training
spec:
  preemptible: true
  staging: {claimName: results}
  resource_spec:
    "@default": {num_of_gpus: 1}
  template:
    spec:
      terminationGracePeriodSeconds: 30   # the time to finish a step and save
      containers:
      - name: worker
        image: pytorch/pytorch
        command: [python, /example/resumable.py]
        volumeMounts: [{name: example, mountPath: /example}]
      volumes: [{name: example, configMap: {name: long-training}}]
