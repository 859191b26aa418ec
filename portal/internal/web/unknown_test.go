package web_test

import (
	"bytes"
	"errors"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/store"
)

func TestAPageNamesUnknownContentAsTextAndItsFormKeepsIt(t *testing.T) {
	var st store.Store
	f := newFixture(t, func(o *mcpgov.Options) { st = o.Store })
	must(st.Update(t.Context(), "acme", func(tx store.Tx) error {
		for _, kind := range []string{"policy", "target", "mapping", "client", "toolset"} {
			docs, err := tx.List(kind, "", store.Page{})
			for _, doc := range docs {
				err = errors.Join(err, tx.Put(doc.Key, bytes.Replace(doc.Data, []byte(`"value":{`), []byte(`"value":{"<later>":true,`), 1)))
			}
			require.NoError(t, err)
		}
		return nil
	}))

	f.change("policies/acme/agents", "when", "tool.readOnly").want(http.StatusSeeOther)
	f.change("targets/acme/crm", "label", "Edited").want(http.StatusSeeOther)
	f.change("mappings/acme/crm", "requiredPolicy", "agents").want(http.StatusSeeOther)
	f.edit(publisher, supportEditor).set("status", "inactive").do("save").want(http.StatusSeeOther)
	for _, path := range []string{"policies/acme/agents", "targets/acme/crm", "mappings/acme/crm", "clients/acme/helpdesk", "toolsets/acme/support", supportEditor} {
		page := f.get(admin, path).want(http.StatusOK, "does not know")
		require.Contains(t, page.body, "<code>&lt;later&gt;</code>", path)
	}
	for _, path := range []string{"policies", "targets", "mappings"} {
		f.get(viewer, path).want(http.StatusOK, "Unknown content")
	}
}
