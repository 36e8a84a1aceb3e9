# SPDX-License-Identifier: Apache-2.0
# The controllers make the same checks, so a webhook that does not answer is ignored. mysqlopd fills in caBundle.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: mysqlop
  labels:
    app.kubernetes.io/name: mysqlop
webhooks:
  - name: default.database.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 3
    clientConfig:
      service: {namespace: mysqlop-system, name: mysqlopd-webhook, path: /default}
    matchConditions:
      - name: spec-is-new
        expression: has(object.spec) && (oldObject == null || !has(oldObject.spec) || object.spec != oldObject.spec)
    rules:
      # BEGIN kinds that are defaulted. Written by packaging/generate. Do not edit.
      - operations: [CREATE, UPDATE]
        apiGroups: [app.mycompany.io]
        apiVersions: [v1]
        resources: [applications]
      # END kinds that are defaulted.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: mysqlop
  labels:
    app.kubernetes.io/name: mysqlop
webhooks:
  - name: validate.database.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 3
    clientConfig:
      service: {namespace: mysqlop-system, name: mysqlopd-webhook, path: /validate}
    # So that a change of a finalizer or an annotation does not even wait for the timeout.
    matchConditions:
      - name: spec-is-new
        expression: has(object.spec) && (oldObject == null || !has(oldObject.spec) || object.spec != oldObject.spec)
    # No status and no MySQLOperation: those are what a failover or a switchover writes.
    rules:
      # BEGIN kinds that are validated. Written by packaging/generate. Do not edit.
      - operations: [CREATE, UPDATE]
        apiGroups: [database.example.com]
        apiVersions: [v1]
        resources: [mysqlclusters, mysqldatabases, mysqlusers]
      - operations: [CREATE, UPDATE]
        apiGroups: [cache.example.com]
        apiVersions: [v1alpha1]
        resources: [redisclusters]
      - operations: [CREATE, UPDATE]
        apiGroups: [app.mycompany.io]
        apiVersions: [v1]
        resources: [applications, webapps]
      # END kinds that are validated.
