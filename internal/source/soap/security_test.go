package soap_test

import (
	"encoding/json"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/internal/source/soap"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestATimestampTellsWhenACallIsSentAndNotWhenItBeganToWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		op := everything(t)
		op.Layout = encode(t, soap.Layout{Request: soap.Message{Type: "op"}, Timestamp: true})
		route := &source.Route{Target: &mapping.Target{URL: target.String()}}
		built, err := op.Source(&mapping.Endpoint{SOAP: op.SOAP}).Build(t.Context(), route, json.RawMessage(`{}`), correlation.IDs{})
		require.NoError(t, err)

		time.Sleep(time.Hour)
		req, err := built.HTTP(t.Context(), nil)
		require.NoError(t, err)
		body, err := io.ReadAll(req.Body)
		require.NoError(t, err)
		assert.Contains(t, string(body), "<wsu:Created>2000-01-01T01:00:00.000Z</wsu:Created><wsu:Expires>2000-01-01T01:05:00.000Z</wsu:Expires>")
	})
}
