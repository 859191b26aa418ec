package correlation_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/mcpgov/mcpgov/correlation"
)

// Any gateway can pass IDs from its inbound request to its outbound ones.
func Example() {
	api := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		fmt.Println(r.Header.Get("X-Request-Id"), r.Header.Get("X-External-Correlation-Id"))
	}))
	defer api.Close()
	client := &http.Client{Transport: correlation.Transport{
		Policy: correlation.Policy{Strategy: correlation.Both, Header: "X-Request-Id"},
	}}

	inbound := httptest.NewRequest(http.MethodPost, "/mcp", nil)
	inbound.Header.Set("X-Correlation-Id", "ticket-42")
	ctx := correlation.NewContext(inbound.Context(), correlation.IDs{
		Execution: "call-1",
		Caller:    correlation.FromRequest(inbound),
	})

	outbound, _ := http.NewRequestWithContext(ctx, http.MethodGet, api.URL, nil)
	resp, err := client.Do(outbound)
	if err != nil {
		log.Print(err)
		return
	}
	resp.Body.Close()
	// Output: call-1 ticket-42
}
