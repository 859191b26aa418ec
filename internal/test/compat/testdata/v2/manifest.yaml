tenant: acme
targets:
  - name: billing
    url: http://billing.example/soap
    publishers: [docs, ledger, pause*]
  - name: notes
    command: notes
    maxTimeout: 1h0m0s
  - name: probe
    url: https://probe.example.com
  - name: shared-notes
    command: notes
    shared: true
  - name: shop
    url: http://shop.example/v2
    label: The shop
    timeout: 45s
    maxConcurrent: 8
  - name: wiki
    url: http://wiki.example/mcp
authProfiles:
  - name: basic
    type: basic
    secret: basic
    username: gateway
    headers:
      X-Plan: plan
    targets: [probe]
  - name: bearer
    type: bearer
    secret: shop
    targets: [shop, wiki]
    publishers: [sales, docs]
  - name: cookie
    type: apiKey
    secret: cookie
    cookie: key
    targets: [probe]
  - name: exchange
    type: tokenExchange
    secret: exchange
    tokenUrl: http://id.example/token
    clientId: gateway
    audience: probe
    targets: [probe]
  - name: header
    type: apiKey
    secret: header
    header: X-Key
    targets: [probe]
  - name: login
    type: soapHeaders
    soapHeaders:
      Login: login
    targets: [billing]
  - name: mtls
    type: mtls
    tls:
      certificate: certificate
      key: private-key
      ca: certificate
    targets: [probe]
  - name: notes
    type: env
    env:
      NOTES_TOKEN: notes
    targets: [notes]
  - name: oauth
    type: oauth2
    secret: oauth
    tokenUrl: http://id.example/token
    clientId: gateway
    scopes: [read]
    audience: probe
    resource: urn:probe
    targets: [probe]
  - name: own
    type: authorizationCode
    secret: oauth
    authUrl: http://id.example/authorize
    issuer: http://id.example
    tokenUrl: http://id.example/token
    clientId: gateway
    scopes: [read, write]
    targets: [probe]
  - name: query
    type: apiKey
    secret: query
    query: key
    targets: [probe]
  - name: wss
    type: wsSecurity
    secret: wss
    username: gateway
    digest: true
    targets: [billing]
policies:
  - name: four-eyes
    approval:
      when: args.amount > 10
      groups: [finance]
      expires: 30m0s
  - name: managers
    roles: [manager]
  - name: small-refunds
    roles: [manager]
    groups: [finance]
    scopes: [refund]
    claims:
      branch: [north]
    when: args.amount <= 100
    message: At most 100.
  - name: staff
    roles: [clerk, manager]
mappings:
  - name: billing
    hide: [bic]
    endpoints:
      find:
        hints:
          readOnly: true
        request:
          cust_no:
            as: customer
        response:
          inv[].iban:
            hide: true
    source:
      type: wsdl
      text: |
        <definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:soap="http://schemas.xmlsoap.org/wsdl/soap/"
            xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:b="urn:billing" targetNamespace="urn:billing" name="Billing">
          <types><xs:schema targetNamespace="urn:billing" elementFormDefault="qualified">
            <xs:complexType name="Invoice">
              <xs:sequence><xs:element name="amt" type="xs:decimal"/><xs:element name="iban" type="xs:string" nillable="true"/></xs:sequence>
              <xs:attribute name="no" type="xs:int"/>
            </xs:complexType>
            <xs:element name="Login" type="xs:string"/>
            <xs:element name="Find"><xs:complexType><xs:sequence><xs:element name="cust_no" type="xs:long"/></xs:sequence></xs:complexType></xs:element>
            <xs:element name="Found"><xs:complexType><xs:sequence><xs:element name="inv" type="b:Invoice" maxOccurs="unbounded"/></xs:sequence></xs:complexType></xs:element>
          </xs:schema></types>
          <message name="In"><part name="parameters" element="b:Find"/></message>
          <message name="Out"><part name="parameters" element="b:Found"/></message>
          <message name="Header"><part name="Login" element="b:Login"/></message>
          <portType name="Billing"><operation name="find"><input message="b:In"/><output message="b:Out"/></operation></portType>
          <binding name="Billing" type="b:Billing">
            <soap:binding style="document" transport="http://schemas.xmlsoap.org/soap/http"/>
            <operation name="find">
              <soap:operation soapAction="urn:billing/find"/>
              <input><soap:body use="literal"/><soap:header message="b:Header" part="Login" use="literal"/></input>
              <output><soap:body use="literal"/></output>
            </operation>
          </binding>
        </definitions>
  - name: notes
    relay: [sampling]
    source:
      type: mcp
      text: |
        {
          "instructions": "Read a note before you sum it up.",
          "tools": [
            {"name": "sum_up", "inputSchema": {"type": "object"}, "_meta": {"mcpgov/needs": ["sampling"], "ui": {"resourceUri": "ui://notes/board"}}}
          ],
          "prompts": [{"name": "review", "arguments": [{"name": "topic", "required": true}]}],
          "resources": [
            {"uri": "ui://notes/board", "name": "board", "mimeType": "text/html;profile=mcp-app"},
            {"uri": "notes://private", "name": "private"}
          ],
          "resourceTemplates": [{"uriTemplate": "notes://{id}", "name": "note"}]
        }
  - name: probe
    source:
      type: openapi
      text: |
        openapi: 3.0.3
        info: {title: Probe, version: "1"}
        paths:
          /basic: {get: {operationId: basic, responses: {"200": {description: OK}}}}
          /header: {get: {operationId: header, responses: {"200": {description: OK}}}}
          /query: {get: {operationId: query, responses: {"200": {description: OK}}}}
          /cookie: {get: {operationId: cookie, responses: {"200": {description: OK}}}}
          /oauth: {get: {operationId: oauth, responses: {"200": {description: OK}}}}
          /exchange: {get: {operationId: exchange, responses: {"200": {description: OK}}}}
          /mtls: {get: {operationId: mtls, responses: {"200": {description: OK}}}}
  - name: shop
    endpoints:
      getOrder:
        name: order
        title: Order
        description: Reads one order.
        request:
          X-Channel:
            fixed: mcp
          branch:
            fromClaim: branch
          ord_no:
            as: number
            description: The order's number.
        response:
          ord_no:
            as: number
          pin:
            hide: true
        provenance:
          lastUpdated: changed
          more: next
          next:
            field: next
      refund:
        contentType: application/x-www-form-urlencoded
        request:
          amt:
            as: amount
        keep: [ord_no]
        provenance:
          complete: true
    requiredPolicy: staff
    publishers: [sales]
    source:
      type: openapi
      file: shop.yaml
      text: |
        openapi: 3.0.3
        info: {title: Shop, version: "1"}
        paths:
          /orders/{ord_no}:
            get:
              operationId: getOrder
              summary: Read an order
              parameters:
                - {name: ord_no, in: path, required: true, schema: {type: integer}}
                - {name: branch, in: query, schema: {type: string}}
                - {name: tags, in: query, style: pipeDelimited, explode: false, schema: {type: array, items: {type: string}}}
                - {name: X-Channel, in: header, schema: {type: string}}
              responses:
                "200": {description: The order, content: {application/json: {schema: {$ref: "order.yaml#/Order"}}}}
          /refunds:
            post:
              operationId: refund
              requestBody:
                required: true
                content:
                  application/json: {schema: {type: object, required: [amt], properties: {amt: {type: number}}}}
                  application/x-www-form-urlencoded: {schema: {type: object, required: [amt], properties: {amt: {type: number}}}}
              responses:
                "200": {description: The order, content: {application/json: {schema: {$ref: "order.yaml#/Order"}}}}
          /orders:
            delete: {operationId: purge, responses: {"200": {description: Done}}}
            get: {operationId: list, responses: {"200": {description: The orders}}}
      files:
        order.yaml: |
          Order:
            type: object
            properties:
              ord_no: {type: integer}
              pin: {type: string}
              changed: {type: string}
              next: {type: string}
              parent: {$ref: "#/Order"}
  - name: wiki
    endpoints:
      page:
        request:
          id:
            as: page
        response:
          author:
            hide: true
          editor:
            hide: true
            withheld: true
        gone:
          fields: [editor]
    source:
      type: mcp
      text: '{"tools":[{"annotations":{"readOnlyHint":false,"destructiveHint":true,"idempotentHint":false,"openWorldHint":true},"description":"Reads a page.","inputSchema":{"properties":{"id":{"type":"string"}},"required":["id"],"type":"object"},"name":"page","outputSchema":{"type":"object","properties":{"text":{"type":"string"},"author":{"type":"string"}}}}]}'
clients:
  - name: desk
    title: Help desk
    description: Café 東京 <&>
    metadata:
      owner: support
    prompt: Answer briefly.
    active: true
    rateLimit:
      calls: 100
      per: 1m0s
  - name: retired
    active: false
toolsets:
  - name: auth
    status: active
    discovery: search
    rateLimit:
      calls: 50
      per: 1h0m0s
    mappings:
      - mapping: probe
        target: probe
        auth: basic
        include:
          - basic
          - cookie
          - exchange
          - header
          - mtls
          - oauth
          - query
        overrides:
          cookie:
            keywords: [biscuit, look up]
            auth: cookie
          exchange:
            auth: exchange
          header:
            auth: header
          mtls:
            auth: mtls
          oauth:
            auth: oauth
          query:
            auth: query
    clients:
      - client: desk
        customPrompt:
          mode: override
          text: Unused.
          enabled: false
  - name: docs
    status: active
    discovery: structure
    mappings:
      - mapping: wiki
        target: wiki
        auth: bearer
        include: [page]
      - mapping: billing
        target: billing
        auth: login
        include: [find]
    clients:
      - client: desk
  - name: ledger
    status: active
    resultLimit: 20000
    mappings:
      - mapping: billing
        target: billing
        auth: wss
        include: [find]
    clients:
      - client: desk
  - name: notes
    status: active
    mappings:
      - mapping: notes
        target: notes
        auth: notes
        include: ['prompt:review', 'resource:ui://notes/board', sum_up, 'template:notes://{id}']
        withhold: ['notes://private']
        instructions: true
    clients:
      - client: desk
  - name: paused
    status: inactive
    mappings:
      - mapping: billing
        target: billing
        include: [find]
    clients:
      - client: desk
  - name: sales
    title: Sales
    status: active
    prompt: Quote the order's number.
    payloadLog:
      enabled: true
      maxBytes: 1024
    correlation:
      strategy: both
      header: X-Trace
      secondaryHeader: X-Caller
    outputSchema: true
    mappings:
      - mapping: shop
        target: shop
        auth: bearer
        policy: staff
        include: [getOrder, purge, refund]
        overrides:
          purge:
            discovery: full
            resultLimit: 0
          refund:
            name: pay_back
            title: Refund
            description: Pays money back.
            payloadLog: false
            rateLimit:
              calls: 1
              per: 24h0m0s
            policy: small-refunds
    clients:
      - client: desk
        useClientPrompt: true
        customPrompt:
          mode: append
          text: Be kind.
      - client: retired
---
tenant: globex
targets:
  - name: wiki
    url: http://wiki.example/mcp
mappings:
  - name: wiki
    source:
      type: mcp
      text: '{"tools":[{"annotations":{"readOnlyHint":false,"destructiveHint":true,"idempotentHint":false,"openWorldHint":true},"description":"Reads a page.","inputSchema":{"properties":{"id":{"type":"string"}},"required":["id"],"type":"object"},"name":"page","outputSchema":{"type":"object","properties":{"text":{"type":"string"},"author":{"type":"string"}}}}]}'
clients:
  - name: desk
    active: true
toolsets:
  - name: docs
    status: active
    prompt: Cite the page.
    mappings:
      - mapping: wiki
        target: wiki
        include: [page]
    clients:
      - client: desk
  - name: index
    status: active
    discovery: lazy
    mappings:
      - mapping: wiki
        target: wiki
        include: [page]
    clients:
      - client: desk
