# A town library lets its self-service kiosk show a member's loans and renew them.
tenant: riverside
clients:
  - {name: kiosk, prompt: Readers of every age use this screen., active: true}
  - {name: bookmobile}
policies:
  - {name: staff, roles: [volunteer, librarian], scopes: [loans.view], groups: [], claims: {district: [north]}}
  - {name: librarians, roles: [librarian]}
toolsets:
  - name: staff
    clients:
      - client: kiosk
        customPrompt: {text: Never say who else has borrowed a book., mode: append}
        useClientPrompt: true
    prompt: Ask for the library card before anything else.
    status: active
    correlation: {header: X-Visit, secondaryHeader: "", strategy: both}
    discovery: full
    payloadLog: {maxBytes: 65536, enabled: true}
    mappings:
      - mapping: loans
        include: [readPatron, renew]
        policy: staff
        target: loans
        auth: loans-login
        overrides:
          renew: {policy: librarians}
          readPatron: {payloadLog: false, discovery: lazy}
targets:
  - {name: loans, label: Riverside lending, timeout: 12s, url: "https://loans.example/api"}
authProfiles:
  - {name: loans-login, targets: [loans], type: bearer, secret: lending-key}
mappings:
  - name: loans
    source: {type: openapi, file: loans.yaml}
    endpoints:
      renew:
        request:
          ledger: {fixed: 12345678901234567890.10}
      readPatron:
        name: get_member
        description: Show what a member has out, from Brontë to Zola.
        provenance: {more: sync.cursor, lastUpdated: sync.as_of}
        request:
          branch: {fromClaim: branch}
          card_nr: {as: cardNumber}
          lang: {fixed: en}
        response:
          pin: {hide: true}
          "items[].bar_cd": {as: barcode}
