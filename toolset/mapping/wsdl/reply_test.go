package wsdl_test

import (
	"context"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/internal/source/soap"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

type unlimited struct{}

func (unlimited) Reserve(context.Context, int64) error { return nil }

// decode reads a reply to an API's only operation.
func decode(t *testing.T, api *mapping.API, contentType, body string) soap.Response {
	t.Helper()
	require.Len(t, api.Endpoints, 1, api.Skipped)
	reply := &source.Reply{Header: http.Header{"Content-Type": {contentType}}, Body: []byte(body)}
	response, err := soap.NewCodec(api.XMLTypes).Decode(t.Context(), api.Endpoints[0].SOAP, reply, unlimited{})
	require.NoError(t, err)
	return response
}
