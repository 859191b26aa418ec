package catalog

import (
	"encoding/json"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/source/kinds"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestAToolKeepsItsSchemasOnlyIfItsCallsReadThem(t *testing.T) {
	endpoint := func(argument string, parameters ...mapping.Parameter) mapping.Endpoint {
		return mapping.Endpoint{
			Key: argument, Input: json.RawMessage(`{"properties":{"` + argument + `":{}}}`), Output: json.RawMessage(`{"title":"` + argument + `"}`),
			REST: &mapping.REST{Method: http.MethodPost, Path: "/", Parameters: parameters, Body: &mapping.Body{}},
		}
	}
	endpoints := []mapping.Endpoint{
		endpoint("plain"), endpoint("_method"), endpoint("trace", mapping.Parameter{Argument: "trace", Name: "X-Trace", In: mapping.InHeader}),
	}
	l := newLibrary(kinds.New(), &txn.Object[mapping.API]{Value: mapping.API{Endpoints: slices.Clone(endpoints)}})
	for _, e := range endpoints {
		assert.Equal(t, &e, l.Endpoint(e.Key))
		assert.Equal(t, e.Key == "plain", l.kept(l.Endpoint(e.Key)).Input == nil, e.Key)
	}
	assert.Nil(t, l.Endpoint("absent"))
}
