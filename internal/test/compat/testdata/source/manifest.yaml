# What a new sample starts from. write_test.go adds what a manifest cannot state.
tenant: acme
clients:
  - {name: desk, title: Help desk, description: "Café 東京 <&>", metadata: {owner: support}, prompt: Answer briefly., rateLimit: {calls: 100, per: 1m}}
  - {name: retired, active: false}
targets:
  - {name: shop, url: "http://shop.example/v2", label: The shop, timeout: 45s, maxConcurrent: 8}
  - {name: probe, url: "https://probe.example.com"}
  - {name: billing, url: "http://billing.example/soap", publishers: [docs, ledger, "pause*"]}
  - {name: wiki, url: "http://wiki.example/mcp"}
  - {name: notes, command: notes, maxTimeout: 1h}
  - {name: shared-notes, command: notes, shared: true}
authProfiles:
  - {name: notes, type: env, env: {NOTES_TOKEN: notes}, targets: [notes]}
  - {name: bearer, type: bearer, secret: shop, targets: [shop, wiki], publishers: [sales, docs]}
  - {name: basic, type: basic, username: gateway, secret: basic, headers: {X-Plan: plan}, targets: [probe]}
  - {name: header, type: apiKey, header: X-Key, secret: header, targets: [probe]}
  - {name: query, type: apiKey, query: key, secret: query, targets: [probe]}
  - {name: cookie, type: apiKey, cookie: key, secret: cookie, targets: [probe]}
  - {name: oauth, type: oauth2, tokenUrl: "http://id.example/token", clientId: gateway, secret: oauth, scopes: [read], audience: probe, resource: "urn:probe", targets: [probe]}
  - {name: exchange, type: tokenExchange, tokenUrl: "http://id.example/token", clientId: gateway, secret: exchange, audience: probe, targets: [probe]}
  - {name: own, type: authorizationCode, issuer: "http://id.example", authUrl: "http://id.example/authorize", tokenUrl: "http://id.example/token", clientId: gateway, secret: oauth, scopes: [read], targets: [probe]}
  - {name: mtls, type: mtls, tls: {certificate: certificate, key: private-key, ca: certificate}, targets: [probe]}
  - {name: wss, type: wsSecurity, username: gateway, secret: wss, digest: true, targets: [billing]}
  - {name: login, type: soapHeaders, soapHeaders: {Login: login}, targets: [billing]}
policies:
  - {name: staff, roles: [clerk, manager]}
  - {name: four-eyes, approval: {when: "args.amount > 10", groups: [finance], expires: 30m}}
  - {name: managers, roles: [manager]}
  - {name: small-refunds, roles: [manager], groups: [finance], scopes: [refund], claims: {branch: [north]}, when: "args.amount <= 100", message: At most 100.}
mappings:
  - name: shop
    source: {type: openapi, file: shop.yaml}
    requiredPolicy: staff
    publishers: [sales]
    endpoints:
      getOrder:
        name: order
        title: Order
        description: Reads one order.
        request: {ord_no: {as: number, description: The order's number.}, branch: {fromClaim: branch}, X-Channel: {fixed: mcp}}
        response: {ord_no: {as: number}, pin: {hide: true}}
        provenance: {lastUpdated: changed, more: next, next: {field: next}}
      refund:
        contentType: application/x-www-form-urlencoded
        request: {amt: {as: amount}}
        keep: [ord_no]
        provenance: {complete: true}
  - {name: probe, source: {type: openapi, file: probe.yaml}}
  - name: billing
    source: {type: wsdl, file: billing.wsdl}
    hide: [bic]
    endpoints:
      find: {hints: {readOnly: true}, request: {cust_no: {as: customer}}, response: {"inv[].iban": {hide: true}}}
  - name: wiki
    source: {type: mcp, target: wiki, auth: bearer}
    endpoints:
      page: {request: {id: {as: page}}, response: {author: {hide: true}, editor: {hide: true, withheld: true}}}
  - name: notes
    source: {type: mcp, file: notes.json}
    relay: [sampling]
toolsets:
  - name: notes
    clients: [{client: desk}]
    mappings: [{mapping: notes, target: notes, auth: notes, include: ["*"], exclude: ["resource:notes://private"]}]
  - name: sales
    title: Sales
    prompt: Quote the order's number.
    outputSchema: true
    payloadLog: {enabled: true, maxBytes: 1024}
    correlation: {strategy: both, header: X-Trace, secondaryHeader: X-Caller}
    clients:
      - {client: desk, useClientPrompt: true, customPrompt: {mode: append, text: Be kind.}}
      - {client: retired}
    mappings:
      - mapping: shop
        target: shop
        auth: bearer
        policy: staff
        include: ["*"]
        overrides:
          refund: {name: pay_back, title: Refund, description: Pays money back., policy: small-refunds, payloadLog: false, rateLimit: {calls: 1, per: 24h}}
          list: {policy: managers, auth: bearer}
          purge: {discovery: full, resultLimit: 0}
  - name: auth
    discovery: search
    rateLimit: {calls: 50, per: 1h}
    clients: [{client: desk, customPrompt: {mode: override, text: Unused., enabled: false}}]
    mappings:
      - mapping: probe
        target: probe
        auth: basic
        include: ["*"]
        overrides: {header: {auth: header}, query: {auth: query}, cookie: {auth: cookie, keywords: [biscuit, look up]}, oauth: {auth: oauth}, exchange: {auth: exchange}, mtls: {auth: mtls}}
  - name: docs
    discovery: structure
    clients: [{client: desk}]
    mappings:
      - {mapping: wiki, target: wiki, auth: bearer, include: [page]}
      - {mapping: billing, target: billing, auth: login, include: [find]}
  - name: ledger
    resultLimit: 20000
    clients: [{client: desk}]
    mappings: [{mapping: billing, target: billing, auth: wss, include: [find]}]
  - name: paused
    status: inactive
    clients: [{client: desk}]
    mappings: [{mapping: billing, target: billing, include: [find]}]
  - name: gone
    mappings: [{mapping: wiki, target: wiki, include: [page]}]
---
# The same names in another tenant.
tenant: globex
clients: [{name: desk}]
targets: [{name: wiki, url: "http://wiki.example/mcp"}]
mappings: [{name: wiki, source: {type: mcp, target: wiki}}]
toolsets:
  - {name: index, discovery: lazy, clients: [{client: desk}], mappings: [{mapping: wiki, target: wiki, include: [page]}]}
  - {name: docs, prompt: Cite the page., clients: [{client: desk}], mappings: [{mapping: wiki, target: wiki, include: ["*"]}]}
