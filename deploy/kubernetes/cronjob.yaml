apiVersion: batch/v1
kind: CronJob
metadata:
  name: tokbeat-weekly
  labels:
    app.kubernetes.io/name: tokbeat
spec:
  # The same hour each week, since providers are slower at some hours than at others.
  schedule: "0 14 * * 1"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 3600
  failedJobsHistoryLimit: 4
  jobTemplate:
    spec:
      # A regression is a result. A second try would be compared with the first.
      backoffLimit: 0
      activeDeadlineSeconds: 3600
      template:
        metadata:
          labels:
            app.kubernetes.io/name: tokbeat
            app.kubernetes.io/component: weekly
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            fsGroup: 65532
            seccompProfile:
              type: RuntimeDefault
          containers:
            - name: tokbeat
              image: tokbeat
              command: [tokbeat-weekly, /var/lib/tokbeat]
              args:
                - --config=/etc/tokbeat/config.toml
                - --host=$(REGION)
              env:
                - name: REGION
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.labels['region']
              envFrom:
                - secretRef:
                    name: tokbeat-keys
              resources:
                requests: {cpu: 100m, memory: 64Mi}
                limits: {memory: 512Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: [ALL]
              volumeMounts:
                - {name: config, mountPath: /etc/tokbeat, readOnly: true}
                - {name: weeks, mountPath: /var/lib/tokbeat}
          volumes:
            - name: config
              configMap:
                name: tokbeat
            - name: weeks
              persistentVolumeClaim:
                claimName: tokbeat-weekly
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: tokbeat-weekly
  labels:
    app.kubernetes.io/name: tokbeat
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 1Gi
