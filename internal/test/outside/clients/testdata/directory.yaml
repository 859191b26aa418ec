openapi: 3.0.3
info: {title: Directory, version: "1"}
paths:
  /people:
    get:
      operationId: pplSrch
      summary: Find people by topic.
      parameters:
        - {name: kw_txt, in: query, required: true, description: A research topic., schema: {type: string}}
        - {name: rl_cd, in: query, schema: {type: string, enum: [faculty, student]}}
        - {name: format, in: query, description: The date to report as of., schema: {type: string, format: date}}
      responses:
        "200":
          description: The people who match.
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  required: [prsn_nm, emp_no]
                  additionalProperties: false
                  properties:
                    prsn_nm: {type: string}
                    kw_txt: {type: string}
                    office: {type: string, nullable: true}
                    emp_no: {type: integer}
  /ping:
    post:
      operationId: ping
      responses:
        "204": {description: The directory is up.}
