package browser_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
)

const ordersDescription = `openapi: 3.0.3
info: {title: Orders, version: "1"}
paths:
  /orders/{ord_no}:
    get:
      operationId: getOrder
      summary: Look up an order
      parameters: [{name: ord_no, in: path, required: true, description: The number on the receipt., schema: {type: string}}]
      responses: {"200": {description: ok, content: {application/json: {schema: {$ref: order.yaml}}}}}
  /orders:
    get: {operationId: listOrders, summary: List orders, responses: {"200": {description: ok}}}
  /broken:
    get: {operationId: broken, parameters: [{$ref: "#/nowhere"}], responses: {"200": {description: ok}}}
`

const orderSchema = `{type: object, properties: {cust_nm: {type: string}, lines: {type: array, items: {type: object, properties: {sku: {type: string}}}}}}`

// upload chooses files, by name and content, in the input "Files".
func (b *tab) upload(files map[string]string) {
	b.t.Helper()
	folder := b.t.TempDir()
	var paths []string
	for name, content := range files {
		path := filepath.Join(folder, name)
		require.NoError(b.t, os.WriteFile(path, []byte(content), 0o600))
		paths = append(paths, path)
	}
	run(b, "upload", chromedp.SetUploadFiles("#f-files", paths))
}

func TestAnAdminUploadsAnAPIRenamesAFieldAndRepublishes(t *testing.T) {
	s := newSite(t)
	s.publish("backend", crmDescription, `{"cust_nm": "Ada"}`)
	b := s.browse(as(access.Admin))

	b.open("mappings")
	b.follow(labelled("New mapping"))
	b.fill("#f-name", "the orders")
	b.upload(map[string]string{"api.yaml": ordersDescription, "order.yaml": orderSchema})
	b.choose("#f-main", "api.yaml")
	b.follow(labelled("Import and publish"))
	b.see("Use what you uploaded: 2 files")
	b.screenshot("mapping-new")
	b.fill("#f-name", "orders")
	b.follow(labelled("Import and publish"))
	b.see("1 operation skipped")
	s.PublishToolset(t, toolset.Toolset{Name: "shop", Mappings: []toolset.Binding{{Mapping: "orders", Target: "backend", Include: []string{toolset.AllEndpoints}}}})

	b.fill("[type=search]", "look up")
	assert.False(t, b.shows(labelled("listOrders")))
	b.follow(labelled("getOrder"))
	b.choose(`[name="action:request.ord_no"]`, "as")
	b.fill(`[name="value:request.ord_no"]`, "orderId")
	b.choose(`[name="action:response.cust_nm"]`, "as")
	b.fill(`[name="value:response.cust_nm"]`, "customer")
	b.screenshot("endpoint-rules")
	b.press(kb.Enter)
	b.follow("#save-tried")
	b.see("2 field rules")

	b.follow(labelled("Republish"))
	b.upload(map[string]string{"api.yaml": strings.Replace(ordersDescription, "listOrders", "findOrders", 1), "order.yaml": orderSchema})
	b.choose("#f-main", "api.yaml")
	b.confirm(labelled("Republish"))
	b.see(`"listOrders"`)
	b.screenshot("mapping")
	assert.Contains(t, string(s.call("shop-getOrder", `{"orderId": "7"}`).Structured), `"customer":"Ada"`)
}

func TestAnAuthProfileAsksOnlyForWhatItsTypeNeeds(t *testing.T) {
	s := newSite(t)
	s.publishCRM("crm")
	b := s.browse(as(access.Admin))

	b.open("auth-profiles")
	b.screenshot("auth-profiles-empty")
	b.follow(labelled("New auth profile"))
	b.fill("#f-name", "crm-service")
	b.fill("#f-secret", "crm-token")
	assert.False(t, b.shows("#f-tokenUrl"))
	b.choose("#f-type", "oauth2")
	b.fill("#f-tokenUrl", "https://login.example.com/token")
	b.fill("#f-clientId", "gateway")
	b.click(labelled("crm"))
	b.screenshot("auth-profile")
	b.follow(labelled("Create auth profile"))
	b.see("OAuth 2 client credentials")
	b.screenshot("auth-profiles")

	b.follow(labelled("crm-service"))
	b.confirm(labelled("Delete"))
	b.see("No auth profile yet")
}

func TestAnEndpointOfKubernetesIsFoundAndOpenedFieldByField(t *testing.T) {
	description := rig.Corpus(t, "openapi/kubernetes-all-2.0.json")
	s := newSite(t)
	s.publish("kubernetes", string(description), "{}")
	b := s.browse(as(access.Admin))

	b.open("mappings/acme/kubernetes")
	b.fill("[type=search]", "post namespaces pods")
	b.follow(labelled("Search"))
	b.screenshot("mapping-kubernetes")
	assert.False(t, b.shows(labelled("listCoreV1NamespacedPod")))
	b.follow(labelled("createCoreV1NamespacedPod"))
	b.fill("#f-name", "create_pod")
	b.follow(`[name=opening][value="request.spec"]`)
	b.choose(`[name="action:request.spec.hostNetwork"]`, "fixed")
	b.fill(`[name="value:request.spec.hostNetwork"]`, "false")
	b.screenshot("endpoint-rules-kubernetes")
	b.follow(labelled("Save and publish"))
	m, err := s.AsAdmin().Mappings().Get(t.Context(), "kubernetes")
	require.NoError(t, err)
	rules := m.Endpoints["createCoreV1NamespacedPod"]
	assert.Equal(t, "create_pod", rules.Name)
	assert.JSONEq(t, "false", string(rules.Request["spec.hostNetwork"].Fixed))
}
