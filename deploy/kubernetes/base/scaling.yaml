# Needs KEDA. Keep the broker's address, group and topic the same as the workers'.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: sentuit-worker
spec:
  scaleTargetRef: { name: sentuit-worker }
  minReplicaCount: 1
  maxReplicaCount: 6 # the input's partitions: more workers would idle
  triggers:
    - type: kafka
      authenticationRef: { name: sentuit-kafka }
      metadata:
        # KEDA runs in a namespace of its own, where a short name would not resolve.
        bootstrapServers: kafka.kafka.svc.cluster.local:9093
        consumerGroup: sentuit
        topic: tweets
        lagThreshold: "20000"
        offsetResetPolicy: earliest
        sasl: scram_sha512
        tls: enable
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: sentuit-kafka
spec:
  secretTargetRef:
    - { parameter: username, name: sentuit-kafka, key: SENTUIT_KAFKA_USERNAME }
    - { parameter: password, name: sentuit-kafka, key: SENTUIT_KAFKA_PASSWORD }
