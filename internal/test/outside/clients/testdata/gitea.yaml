tenant: acme
targets:
  - {name: gitea, url: "GITEA_URL/api/v1"}
authProfiles:
  - {name: gitea, type: bearer, secret: gitea-token, targets: [gitea]}
mappings:
  - {name: gitea, source: {type: openapi, file: swagger.json}, hide: [email]}
clients:
  - {name: assistant}
toolsets:
  - name: git
    resultLimit: 5000
    mappings:
      - {mapping: gitea, target: gitea, auth: gitea, include: ["tag:repository", "tag:issue"], exclude: ["*Delete*"]}
    clients:
      - {client: assistant}
