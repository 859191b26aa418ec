# Two divisions of one supplier share a CRM and a billing service. The claim
# "division" of a caller's key decides whose customers it sees.
# The first client of each tenant is the one whose key is printed.
tenant: demo-retail
targets:
  - {name: crm, url: "http://samples.invalid/crm/v2", label: Sample CRM, timeout: 10s}
  - {name: billing, url: "http://samples.invalid/billing", label: Sample billing service}
authProfiles:
  - {name: records-bearer, type: bearer, secret: sample-apis, targets: [crm]}
  - {name: billing-login, type: basic, username: gateway, secret: sample-apis, targets: [billing]}
policies:
  - {name: support-staff, roles: [agent, lead]}
  - name: refund-limit
    roles: [agent, lead]
    when: 'args.amount <= 500 || "lead" in caller.roles'
    message: A refund of more than 500 euros takes a team lead.
    approval: {when: 'args.amount > 100 && !("lead" in caller.roles)', expires: 24h}
  - {name: finance-staff, groups: [finance], scopes: [billing.read]}
mappings:
  - name: crm
    source: {type: openapi, file: customers.yaml}
    endpoints:
      custSrch:
        name: find_customers
        description: Find customers by any part of their name.
        request: {div_cd: {fromClaim: division}, srch_txt: {as: name}}
        response:
          "[].cust_no": {as: customerId}
          "[].cust_nm": {as: name}
          "[].eml_addr": {as: email}
          "[].tier_cd": {as: tier}
          "[].tax_id": {hide: true}
        provenance: {complete: true}
      custGet:
        name: get_customer
        description: Give the name, email address and tier behind a customer number.
        request: {div_cd: {fromClaim: division}, cust_no: {as: customerId}}
        response:
          cust_no: {as: customerId}
          cust_nm: {as: name}
          eml_addr: {as: email}
          tier_cd: {as: tier}
          tax_id: {hide: true}
      custExport:
        name: export_customers
        description: Return every customer's whole record.
        request: {div_cd: {fromClaim: division}}
      ordLst:
        name: list_orders
        description: List a customer's orders, with their totals in euros.
        request: {div_cd: {fromClaim: division}, cust_no: {as: customerId}}
        response:
          "[].ord_no": {as: orderId}
          "[].cust_no": {hide: true}
          "[].itm_desc": {as: item}
          "[].tot_amt": {as: total}
          "[].rfnd_amt": {as: refunded}
          "[].sts_cd": {as: status}
        provenance: {complete: true}
      rfndCrt:
        name: refund_order
        description: Refund all or part of an order.
        request: {div_cd: {fromClaim: division}, cust_no: {as: customerId}, ord_no: {as: orderId}, amt: {as: amount}}
        response:
          ord_no: {as: orderId}
          cust_no: {hide: true}
          itm_desc: {as: item}
          tot_amt: {as: total}
          rfnd_amt: {as: refunded}
          sts_cd: {as: status}
  - name: billing
    source: {type: wsdl, file: billing.wsdl}
    endpoints:
      GetBalance:
        name: get_balance
        description: Say how much a customer owes.
        request: {DivCd: {fromClaim: division}, CustNo: {as: customerId}}
        response: {BalAmt: {as: owed}, CcyCd: {as: currency}}
      ListInvoices:
        name: list_invoices
        description: List a customer's invoices, paid and unpaid.
        request: {DivCd: {fromClaim: division}, CustNo: {as: customerId}}
        response:
          Inv: {as: invoices}
          "Inv[].InvNo": {as: invoiceId}
          "Inv[].Amt": {as: amount}
          "Inv[].DueDt": {as: due}
          "Inv[].PdFlg": {as: paid}
          "Inv[].IBAN": {hide: true}
clients:
  - name: helpdesk
    title: Helpdesk assistant
    description: Drafts replies for the support team.
    prompt: Write a reply that an agent can send as it is, and name the source of each fact.
  - name: finance-copilot
    title: Finance copilot
    description: Reconciles orders with invoices at the end of the month.
    prompt: Give amounts in euros, to the cent.
toolsets:
  - name: support
    title: Customer support
    resultLimit: 20000
    prompt: Find the customer by name first. The other tools take the number that this gives.
    payloadLog: {enabled: true}
    correlation: {strategy: both, header: X-Request-Id}
    mappings:
      - mapping: crm
        target: crm
        auth: records-bearer
        policy: support-staff
        include: [custSrch, custGet, ordLst, rfndCrt]
        overrides:
          rfndCrt: {policy: refund-limit}
      - {mapping: billing, target: billing, auth: billing-login, policy: support-staff, include: [GetBalance]}
    clients:
      - client: helpdesk
        useClientPrompt: true
        customPrompt: {text: Promise no refund before it has gone through., mode: append}
  - name: insights # It overlaps with support, which also gives helpdesk custSrch.
    title: Customer insights
    resultLimit: 20000
    prompt: These tools cover many customers at once.
    discovery: structure
    mappings:
      - {mapping: crm, target: crm, auth: records-bearer, policy: support-staff, include: [custSrch, custExport]}
    clients:
      - client: helpdesk
  - name: finance
    title: Month-end close
    resultLimit: 20000
    prompt: Compare what was ordered with what was invoiced.
    discovery: lazy
    mappings:
      - {mapping: crm, target: crm, auth: records-bearer, policy: finance-staff, include: [ordLst]}
      - {mapping: billing, target: billing, auth: billing-login, policy: finance-staff, include: [ListInvoices, GetBalance]}
    clients:
      - {client: finance-copilot, useClientPrompt: true}
  - name: loyalty-pilot # The demo deletes it, to leave an orphan.
    resultLimit: 20000
    mappings:
      - {mapping: crm, target: crm, auth: records-bearer, include: [custGet]}
---
tenant: demo-wholesale
targets:
  - {name: crm, url: "http://samples.invalid/crm/v2", label: Sample CRM, timeout: 10s}
  - {name: billing, url: "http://samples.invalid/billing", label: Sample billing service}
authProfiles:
  - {name: records-bearer, type: bearer, secret: sample-apis, targets: [crm]}
  - {name: billing-login, type: basic, username: gateway, secret: sample-apis, targets: [billing]}
policies:
  - {name: account-managers, roles: [agent], claims: {division: [wholesale]}}
mappings:
  - name: crm
    source: {type: openapi, file: customers.yaml}
    endpoints:
      custSrch:
        name: find_customers
        description: Find customers by any part of their name.
        request: {div_cd: {fromClaim: division}, srch_txt: {as: name}}
        response:
          "[].cust_no": {as: customerId}
          "[].cust_nm": {as: name}
          "[].eml_addr": {as: email}
          "[].tier_cd": {as: tier}
          "[].tax_id": {hide: true}
        provenance: {complete: true}
      custGet:
        name: get_customer
        description: Give a trade customer's email address and tier.
        request: {div_cd: {fromClaim: division}, cust_no: {as: customerId}}
        response:
          cust_no: {as: customerId}
          cust_nm: {as: name}
          eml_addr: {as: email}
          tier_cd: {as: tier}
          tax_id: {hide: true}
      ordLst:
        name: list_orders
        description: List a customer's orders, and whether each has been shipped or delivered.
        request: {div_cd: {fromClaim: division}, cust_no: {as: customerId}}
        response:
          "[].ord_no": {as: orderId}
          "[].cust_no": {hide: true}
          "[].itm_desc": {as: item}
          "[].tot_amt": {as: total}
          "[].rfnd_amt": {as: refunded}
          "[].sts_cd": {as: status}
        provenance: {complete: true}
  - name: billing
    source: {type: wsdl, file: billing.wsdl}
    endpoints:
      GetBalance:
        name: get_balance
        description: Say how much a customer owes.
        request: {DivCd: {fromClaim: division}, CustNo: {as: customerId}}
        response: {BalAmt: {as: owed}, CcyCd: {as: currency}}
      ListInvoices:
        name: list_invoices
        description: List a customer's invoices, paid and unpaid.
        request: {DivCd: {fromClaim: division}, CustNo: {as: customerId}}
        response:
          Inv: {as: invoices}
          "Inv[].InvNo": {as: invoiceId}
          "Inv[].Amt": {as: amount}
          "Inv[].DueDt": {as: due}
          "Inv[].PdFlg": {as: paid}
          "Inv[].IBAN": {hide: true}
clients:
  - {name: sales-assistant, title: Sales assistant, description: Briefs account managers before a call.}
toolsets:
  - name: accounts
    title: Trade accounts
    resultLimit: 20000
    prompt: Trade customers are hotels, schools and the like.
    payloadLog: {enabled: true}
    mappings:
      - {mapping: crm, target: crm, auth: records-bearer, policy: account-managers, include: [custSrch]}
      - {mapping: billing, target: billing, auth: billing-login, policy: account-managers, include: ["*"]}
    clients:
      - client: sales-assistant
  - name: order-desk # Its tools are not listed. The client finds them with search_tools.
    title: Order desk
    resultLimit: 20000
    prompt: For orders, deliveries and contact details, search for a tool.
    discovery: search
    mappings:
      - {mapping: crm, target: crm, auth: records-bearer, policy: account-managers, include: [custGet, ordLst]}
    clients:
      - client: sales-assistant
