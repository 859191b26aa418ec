package modeltest

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/registry"
)

// outside stands for every server and function, and notes what reaches them. It
// is the gateways' transport, so no request leaves the process.
type outside struct{ arrived []string }

// arguments suit every endpoint and function.
const arguments = `{"id":"7"}`

func (o *outside) RoundTrip(r *http.Request) (*http.Response, error) {
	o.arrived = append(o.arrived, fmt.Sprintf("%s %s%s of %s, with %q",
		r.Method, strings.ToLower(r.URL.Hostname()), r.URL.Path, r.URL.Query().Get("tenant"), r.Header.Get("Authorization")))
	return &http.Response{
		StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}},
		Body: io.NopCloser(strings.NewReader("{}")), Request: r,
	}, nil
}

func (o *outside) functions(tenant, exposure string, names map[string]string) (all []registry.Function) {
	type input struct {
		ID string `json:"id"`
	}
	for _, key := range slices.Sorted(maps.Keys(names)) {
		f := registry.Func(key, "", func(context.Context, input) (bool, error) {
			o.arrived = append(o.arrived, fmt.Sprintf("func %s in %s of %s", key, exposure, tenant))
			return true, nil
		})
		f.Name = names[key]
		all = append(all, f)
	}
	return all
}

// take returns what has arrived since it was last asked.
func (o *outside) take() []string {
	arrived := o.arrived
	o.arrived = nil
	return arrived
}

func secret(_ context.Context, tenant, name string) (string, error) { return tenant + "." + name, nil }

// arrival returns what a call of the tool must look like from outside.
func (t *tool) arrival(tenant string) string {
	if t.mapping == nil {
		return fmt.Sprintf("%s in %s of %s", t.operation, t.publisher.name, tenant)
	}
	var authorization string
	if p := t.inForce().profile; p != nil {
		authorization = "Bearer " + tenant + "." + p.is.secret
	}
	return fmt.Sprintf("%s/7 of %s, with %q", t.operation, tenant, authorization)
}
