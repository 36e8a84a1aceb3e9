# An edge site of three nodes, any one of which may lose power. With the router, an application needs no time-outs of
# its own to carry on. It connects to Service my-db as usual.
apiVersion: database.example.com/v1
kind: MySQLCluster
metadata:
  name: my-db
spec:
  replicas: 3
  version: "8.4"
  storage: 20Gi
  resources:
    requests: {cpu: 250m, memory: 1Gi}
    limits: {memory: 1Gi}
  router:
    enabled: true
  backup:
    enabled: true
