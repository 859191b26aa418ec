# What the part of a sample that needs keys starts from. keyed_test.go adds the rest.
tenant: acme
clients: [{name: desk}]
targets: [{name: probe, url: "http://probe.example.com"}]
authProfiles:
  - {name: service, type: bearer, secret: service, targets: [probe]}
  - {name: own, type: authorizationCode, authUrl: "http://id.example/authorize", tokenUrl: "http://id.example/token", clientId: gateway, targets: [probe]}
mappings: [{name: probe, source: {type: openapi, file: probe.yaml}}]
toolsets:
  - name: as
    payloadLog: {enabled: true}
    clients: [{client: desk}]
    mappings: [{mapping: probe, target: probe, auth: service, include: [basic, oauth], overrides: {basic: {name: service}, oauth: {name: user, auth: own}}}]
