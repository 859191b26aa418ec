openapi: 3.0.3
info: {title: Sample CRM, version: "2"}
paths:
  /customers:
    get:
      operationId: custSrch
      summary: Search customers
      parameters:
        - $ref: "#/components/parameters/Division"
        - {name: srch_txt, in: query, description: Any part of the customer's name., schema: {type: string}}
      responses:
        "200": {$ref: "#/components/responses/Customers"}
  /customers/export:
    get:
      operationId: custExport
      summary: Export all customers
      parameters:
        - $ref: "#/components/parameters/Division"
      responses:
        "200": {$ref: "#/components/responses/Customers"}
  /customers/{cust_no}:
    get:
      operationId: custGet
      summary: Get a customer
      parameters:
        - $ref: "#/components/parameters/Division"
        - $ref: "#/components/parameters/Customer"
      responses:
        "200":
          description: The customer.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Customer"}
  /customers/{cust_no}/orders:
    get:
      operationId: ordLst
      summary: List a customer's orders
      parameters:
        - $ref: "#/components/parameters/Division"
        - $ref: "#/components/parameters/Customer"
      responses:
        "200":
          description: The orders, oldest first.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Order"}}
  /customers/{cust_no}/refunds:
    post:
      operationId: rfndCrt
      summary: Refund an order
      parameters:
        - $ref: "#/components/parameters/Division"
        - $ref: "#/components/parameters/Customer"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [ord_no, amt]
              properties:
                ord_no: {type: integer, description: The order's number.}
                amt: {type: number, minimum: 0.01, description: "The amount to refund, in euros."}
      responses:
        "200":
          description: The order, with the refund.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Order"}
components:
  parameters:
    Division: {name: div_cd, in: query, required: true, schema: {type: string}}
    Customer: {name: cust_no, in: path, required: true, description: The customer's number., schema: {type: integer}}
  responses:
    Customers:
      description: The customers.
      content:
        application/json:
          schema: {type: array, items: {$ref: "#/components/schemas/Customer"}}
  schemas:
    Customer:
      type: object
      properties:
        cust_no: {type: integer}
        cust_nm: {type: string}
        eml_addr: {type: string}
        tier_cd: {type: string, enum: [standard, gold]}
        tax_id: {type: string}
    Order:
      type: object
      properties:
        ord_no: {type: integer}
        cust_no: {type: integer}
        itm_desc: {type: string}
        tot_amt: {type: number}
        rfnd_amt: {type: number}
        sts_cd: {type: string, enum: [packing, shipped, delivered]}
