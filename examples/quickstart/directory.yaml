openapi: 3.0.3
info: {title: Research directory, version: "1"}
paths:
  /ppl/srch:
    get:
      operationId: pplSrch
      parameters:
        - {name: kw_txt, in: query, required: true, schema: {type: string, minLength: 1}}
        - {name: rl_cd, in: query, schema: {type: string, enum: [faculty, student, staff]}}
        - {name: inst_id, in: query, required: true, schema: {type: string}}
      responses:
        "200":
          description: The people who match.
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  properties:
                    prsn_nm: {type: string}
                    rl_cd: {type: string}
                    kw_lst: {type: array, items: {type: string}}
                    emp_no: {type: integer}
