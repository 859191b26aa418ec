package demo_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/examples/gateway/demo"
)

func TestThePublicCRMNeedsItsTokenOnlyForARefund(t *testing.T) {
	t.Parallel()
	crm := demo.PublicCRM("right")
	send := func(method, path, token string) string {
		request := httptest.NewRequest(method, path+"?div_cd=retail", strings.NewReader(`{"ord_no": 50342, "amt": 156}`))
		request.Header.Set("Authorization", "Bearer "+token)
		response := httptest.NewRecorder()
		crm.ServeHTTP(response, request)
		return response.Body.String()
	}
	assert.Contains(t, send(http.MethodGet, "/openapi.yaml", ""), "operationId: custGet")
	assert.Contains(t, send(http.MethodGet, "/customers/1001", ""), "Harbour Books")
	assert.Equal(t, "the token is wrong\n", send(http.MethodPost, "/customers/1002/refunds", "wrong"))
	assert.Contains(t, send(http.MethodPost, "/customers/1002/refunds", "right"), `"rfnd_amt":156`)
}
