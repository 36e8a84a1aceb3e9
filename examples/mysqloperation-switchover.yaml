# Makes my-db-1 the primary. Without `member`, the daemon chooses the most suitable replica.
apiVersion: database.example.com/v1
kind: MySQLOperation
metadata:
  name: my-db-switchover
spec:
  cluster: my-db
  type: Switchover
  member: my-db-1
