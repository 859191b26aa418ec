package web_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const getCustomerRules = "mappings/acme/crm/endpoint?key=getCustomer"

// treeDescription has a recursive schema, a map, a list at the root and a key that is no name.
const treeDescription = `openapi: 3.0.3
info: {title: Trees, version: "1"}
paths:
  /trees:
    post:
      parameters: [{name: "page[size]", in: query, schema: {type: integer}}]
      requestBody:
        content:
          application/json: {schema: {$ref: "#/components/schemas/Node"}}
          application/x-www-form-urlencoded: {schema: {$ref: "#/components/schemas/Node"}}
      responses:
        "200": {description: ok, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Node"}}}}}
components:
  schemas:
    Node:
      type: object
      properties:
        label: {type: string}
        kids: {type: array, items: {$ref: "#/components/schemas/Node"}}
        notes: {type: object, additionalProperties: {type: object, properties: {by.whom: {type: string}}}}
`

const treeRules = "mappings/acme/trees/endpoint?key=POST+%2Ftrees"

func TestEveryKindOfRuleIsSetAndRemovedOnTheEndpointPage(t *testing.T) {
	f := newFixture(t)
	form := f.get(admin, getCustomerRules).filledIn(
		"name", "lookup", "title", markup, "description", "One\r\ntwo",
		"action:request.cust_no", "fromClaim", "value:request.cust_no", "customer",
		"action:request.fmt", "fixed", "value:request.fmt", `"json"`,
		"action:response.orders[].ord_no", "as", "value:response.orders[].ord_no", "orderId", "description:response.name", markup,
		"provenance.lastUpdated", "name", "provenance.more", "orders",
	)
	form["keep"] = []string{"name", "orders[].ord_no"}
	f.post(admin, getCustomerRules, form).want(http.StatusSeeOther)
	assert.Equal(t, map[string]mapping.Rules{"getCustomer": {
		Name: "lookup", Title: markup, Description: "One\ntwo",
		Request:    map[string]mapping.Field{"cust_no": {FromClaim: "customer"}, "fmt": {Fixed: json.RawMessage(`"json"`)}},
		Response:   map[string]mapping.Field{"orders[].ord_no": {As: "orderId"}, "name": {Description: markup}},
		Keep:       []string{"name", "orders[].ord_no"},
		Provenance: mapping.Provenance{LastUpdated: "name", More: "orders"},
	}}, f.storedMapping("crm").Endpoints)

	form = f.get(admin, getCustomerRules).filledIn()
	for name := range form {
		if name != "version" {
			form.Set(name, "")
		}
	}
	form.Del("keep")
	f.post(admin, getCustomerRules, form).want(http.StatusSeeOther)
	assert.Empty(t, f.storedMapping("crm").Endpoints)
}

func TestTheEndpointPageOffersHeadersAndTiesTheNextPageToAnArgument(t *testing.T) {
	f := newFixture(t)
	form := f.get(admin, getCustomerRules).filledIn(
		"provenance.next.field", "headers.ETag", "provenance.next.argument", "fmt", "action:response.headers.Location", "hide",
	)
	f.post(admin, getCustomerRules, form).want(http.StatusSeeOther)
	want := mapping.Rules{
		Response:   map[string]mapping.Field{"headers.Location": {Hide: true}},
		Provenance: mapping.Provenance{Next: mapping.NextPage{Field: "headers.ETag", Argument: "fmt"}},
	}
	assert.Equal(t, want, f.storedMapping("crm").Endpoints["getCustomer"])
	f.post(admin, getCustomerRules, f.get(admin, getCustomerRules).filledIn()).want(http.StatusSeeOther)
	assert.Equal(t, want, f.storedMapping("crm").Endpoints["getCustomer"], "the page shows what is stored")
}

func TestARefusedRuleIsShownAtItsRowWithWhatWasTyped(t *testing.T) {
	for reason, changes := range map[string][]string{
		"needs double quotes": {"action:request.fmt", "fixed", "value:request.fmt", markup},
		"give the new name":   {"action:response.ssn", "as", "description:response.ssn", markup},
		"cust_no":             {"action:request.fmt", "as", "value:request.fmt", "cust_no", "keep", "name", "provenance.complete", "on"},
	} {
		t.Run(reason, func(t *testing.T) {
			f := newFixture(t)
			typed := f.get(admin, getCustomerRules).filledIn(changes...)
			refused := f.post(admin, getCustomerRules, typed).want(http.StatusUnprocessableEntity, reason, `aria-invalid="true"`)
			refused.keeps(typed)
			assert.Empty(t, f.storedMapping("crm").Endpoints)
		})
	}
}

func TestRulesFromAStalePageAreRefused(t *testing.T) {
	f := newFixture(t)
	typed := f.get(admin, getCustomerRules).filledIn("name", "lookup")
	f.change(getCustomerRules, "action:response.ssn", "hide").want(http.StatusSeeOther)
	f.post(admin, getCustomerRules, typed).want(http.StatusPreconditionFailed).keeps(typed)
	assert.True(t, f.storedMapping("crm").Endpoints["getCustomer"].Response["ssn"].Hide)
	f.get(admin, "mappings/acme/crm/endpoint?key=nothing").want(http.StatusNotFound)
}

func TestOpeningAFieldOffersThoseInsideAndSavesNothing(t *testing.T) {
	f := newFixture(t)
	f.change("mappings/new", "name", "trees", "text", treeDescription).want(http.StatusSeeOther)
	const deep = "response.[].kids[].kids[].kids[].kids"
	f.get(admin, treeRules).want(http.StatusOK, `name="opening" value="`+deep+`"`, "action:response.[].notes.*.by.whom").lacks(deep + "[]")
	opened := f.change(treeRules, "contentType", "application/x-www-form-urlencoded", "opening", deep).want(http.StatusOK)
	assert.Empty(t, f.storedMapping("trees").Endpoints)

	f.post(admin, treeRules, opened.filledIn("action:response.[].label", "as", "value:response.[].label", "kids")).
		want(http.StatusUnprocessableEntity, `aria-invalid="true"`, deep+"[].label")
	f.post(admin, treeRules, opened.filledIn("action:"+deep+"[].label", "hide")).want(http.StatusSeeOther)
	assert.Equal(t, mapping.Rules{
		ContentType: "application/x-www-form-urlencoded", Response: map[string]mapping.Field{"[].kids[].kids[].kids[].kids[].label": {Hide: true}},
	}, f.storedMapping("trees").Endpoints["POST /trees"])
}

func TestAnEndpointSavedUntouchedKeepsEveryRule(t *testing.T) {
	f := newFixture(t)
	f.change("mappings/new", "name", "trees", "text", treeDescription).want(http.StatusSeeOther)
	m := f.storedMapping("trees")
	m.Endpoints = map[string]mapping.Rules{"POST /trees": {
		Title: "two\nlines", Description: "From YAML.\n",
		Request:    map[string]mapping.Field{"page[size]": {Fixed: json.RawMessage(`12345678901234567890`)}, "label": {Description: " padded\n"}},
		Keep:       []string{"[].notes", "[].kids[].kids[].kids[].kids[].kids[].label", "[].label"},
		Provenance: mapping.Provenance{LastUpdated: "[].kids[].kids[].kids[].kids[].notes.*.by.whom"},
	}}
	before := must(f.admin("acme").Mappings().Put(t.Context(), m))
	f.get(viewer, treeRules).want(http.StatusOK, "12345678901234567890").lacks("<button")
	f.change(treeRules).want(http.StatusSeeOther)
	assert.Equal(t, before, f.storedMapping("trees"))
}

// describeEveryField proves that publishing accepts each path that the page offers.
func (f *fixture) describeEveryField(path string) {
	f.t.Helper()
	form, fields := f.get(admin, path).want(http.StatusOK).filledIn(), 0
	for name := range form {
		if strings.HasPrefix(name, "description:") {
			form.Set(name, "Described.")
			fields++
		}
	}
	require.NotZero(f.t, fields)
	f.post(admin, path, form).want(http.StatusSeeOther)
}

func TestEveryFieldOnOfferTakesARule(t *testing.T) {
	f := newFixture(t)
	f.change("mappings/new", "name", "trees", "text", treeDescription).want(http.StatusSeeOther)
	f.describeEveryField(treeRules)
	f.change("mappings/new", "name", "billing", "type", "wsdl", "text", string(must(os.ReadFile("../../../internal/test/fixture/testdata/billing.wsdl")))).want(http.StatusSeeOther)
	f.describeEveryField("mappings/acme/billing/endpoint?key=" + f.storedMapping("billing").Published[0].Key)
}

func TestKubernetesIsUploadedListedAndGivenRules(t *testing.T) {
	corpus := os.Getenv("MCPGOV_CORPUS")
	if corpus == "" {
		t.Skip("MCPGOV_CORPUS is not set")
	}
	f := newFixture(t)
	description := string(must(os.ReadFile(filepath.Join(corpus, "openapi", "kubernetes-all-2.0.json"))))
	form := f.get(admin, "mappings/new").filledIn("name", "kubernetes")
	to := f.upload(admin, "mappings/new", form, map[string]string{"swagger.json": description}).want(http.StatusSeeOther).location
	var listed int
	for ; to != ""; to = f.get(viewer, to).nextPage() {
		listed += strings.Count(f.get(viewer, to).want(http.StatusOK, " of 738<").body, "<li data-item>")
	}
	assert.Equal(t, 738, listed)
	f.describeEveryField("mappings/acme/kubernetes/endpoint?key=createCoreV1NamespacedPod")
}
