# Written by packaging/generate. Do not edit.

# The daemon's image. New members also take their agent from it.
image: localhost/mysqlop:0.1.0

# For the daemons' own pods.
imagePullSecrets: []

# Any of mysql, redis, webapp, application. Each brings its CRDs and its rights.
controllers:
- mysql

# Manage only these, which must exist, and get no rights in others. Empty means all.
namespaces: []

# How many daemons run, each on a node of its own. One of them is the leader.
replicas: 2

# The requests and limits of each daemon.
resources:
  requests:
    cpu: 20m
    memory: 48Mi
  limits:
    memory: 512Mi

# The labels that a daemon's node must have.
nodeSelector: {}

# The taints that the daemons tolerate.
tolerations: []

# Further settings, as the environment variables in mysqlopd(8).
env: []
