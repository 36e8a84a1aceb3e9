# Secret shop-connection then holds the hosts, user name, generated password and CA for a client.
apiVersion: database.example.com/v1
kind: MySQLUser
metadata:
  name: shop
spec:
  cluster: my-db
  database: shop
  grants:
    - database: shop
      privileges: [SELECT, INSERT, UPDATE, DELETE]
