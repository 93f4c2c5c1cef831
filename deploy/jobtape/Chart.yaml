apiVersion: v2
name: jobtape
description: Records pods to a bucket, by a collector and by a webhook that adds the sidecar.
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.28.0-0"  # each collector shard reads its number from the pod-index label
