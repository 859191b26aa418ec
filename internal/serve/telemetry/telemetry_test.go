package telemetry_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/internal/serve/telemetry"
	"github.com/mcpgov/mcpgov/payloadlog"
)

func TestWithoutProvidersNothingIsAllocated(t *testing.T) {
	off, req := telemetry.New(nil, nil), httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		ctx, operation := off.Receive(req.Context(), telemetry.Message{Method: "tools/call", Header: req.Header})
		operation.Authenticated("acme", "helpdesk")
		off.Sending(req, "crm", true)(http.StatusOK, nil)
		off.Called(ctx, &payloadlog.Record{Tool: "support-get"})
		off.Prompted(ctx, "support")
		off.AddStreams(ctx, "acme", 1)
		off.Refused(ctx, http.StatusUnauthorized)
		operation.End(ctx, telemetry.Ending{})
	}))
}
