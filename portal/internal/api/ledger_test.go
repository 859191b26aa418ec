package api_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/payloadlog/ledger"
	"github.com/mcpgov/mcpgov/portal"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
)

func TestAnExportVerifiesWithTheAuditKeyAndTakesFilters(t *testing.T) {
	f := newFixture(t)
	must(f.call(f.secret))
	key := f.get("/audit-key").at("key").(string)
	report, err := ledger.Verify(strings.NewReader(f.as(security, "GET audit/export", "").body), []string{key})
	require.NoError(t, err)
	assert.Positive(t, report.Records)

	assert.Contains(t, f.get("audit/export?outcome=ok").body, "executionId")
	assert.NotContains(t, f.get("audit/export?outcome=blocked").body, "executionId")
	f.do("GET audit/export?outcome=fine", "").want(http.StatusUnprocessableEntity)
}

// A onePageStore fails to give a second page.
type onePageStore struct{ *memory.Store }

func (s onePageStore) Query(ctx context.Context, q payloadlog.Query) ([]payloadlog.Record, string, error) {
	if q.After != "" {
		return nil, "", errors.New("the database has gone")
	}
	return s.Store.Query(ctx, q)
}

func TestAnExportThatFailsHalfwayDoesNotEndAsAWholeOneDoes(t *testing.T) {
	st, logger := onePageStore{memory.New()}, slog.New(slog.NewTextHandler(t.Output(), nil))
	for i := range 300 {
		require.NoError(t, st.Append(t.Context(), []payloadlog.Record{{Tenant: "acme", ExecutionID: fmt.Sprint(i), Time: time.Now(), Reason: strings.Repeat("x", 1000)}}))
	}
	gateway := must(mcpgov.New(mcpgov.Options{Store: st, Logger: logger}))
	t.Cleanup(func() { require.NoError(t, gateway.Close(context.Background())) })
	server := httptest.NewServer(must(portal.New(portal.Options{
		Gateway: gateway, Logger: logger, Actor: func(*http.Request) (access.Actor, error) { return operator.actor(), nil },
	})))
	t.Cleanup(server.Close)

	response, err := server.Client().Get(server.URL + "/api/v1/tenants/acme/audit/export")
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, http.StatusOK, response.StatusCode)
	_, err = io.ReadAll(response.Body)
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
}
