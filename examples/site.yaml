# A small site: MySQL with a database and an account, Redis, and a web application that is configured to use both.
# To change the account's password, and restart the application with it: kubectl edit secret shop-password
apiVersion: database.example.com/v1
kind: MySQLCluster
metadata:
  name: shop-db
spec:
  replicas: 3
  version: "8.4"
  storage: 10Gi
---
apiVersion: database.example.com/v1
kind: MySQLDatabase
metadata:
  name: shop
spec:
  cluster: shop-db
---
apiVersion: v1
kind: Secret
metadata:
  name: shop-password
stringData:
  password: change me
---
apiVersion: database.example.com/v1
kind: MySQLUser
metadata:
  name: shop
spec:
  cluster: shop-db
  database: shop
  passwordSecret: {name: shop-password} # without this, a password is generated
---
apiVersion: cache.example.com/v1alpha1
kind: RedisCluster
metadata:
  name: shop-cache
spec:
  replicas: 6
  version: "7.4"
---
apiVersion: app.mycompany.io/v1
kind: WebApp
metadata:
  name: shop
spec:
  image: nginx:alpine # your application
  replicas: 2
  port: 80
  ingress:
    host: shop.example.com
  database:
    user: shop # gives MYSQL_HOST, MYSQL_USER, MYSQL_PASSWORD and more
  env:
    - name: REDIS_HOST
      value: shop-cache
    - name: REDIS_PASSWORD
      valueFrom:
        secretKeyRef: {name: shop-cache-secret, key: password}
