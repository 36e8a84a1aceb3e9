# Copies a running MySQL and follows it, read-only, until `mysqlopctl cutover my-db`. Secret old-db has the keys
# username and password, and Secret old-db-ca has ca.crt.
apiVersion: database.example.com/v1
kind: MySQLCluster
metadata:
  name: my-db
spec:
  replicas: 3
  version: "8.4"
  storage: 100Gi
  source:
    host: old-db.example.org
    credentialsSecret: old-db
    caSecret: old-db-ca
