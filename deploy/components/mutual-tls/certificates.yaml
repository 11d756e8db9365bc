apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      containers:
        - name: neuse
          env:
            - {name: NEUSE_TLS_CERT, value: /tls/tls.crt}
            - {name: NEUSE_TLS_KEY, value: /tls/tls.key}
            - {name: NEUSE_TLS_CA, value: /tls/ca.crt}
            - {name: NEUSE_TLS_CLIENT_CA, value: /tls/ca.crt}
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: neuse-tls, defaultMode: 0440}
