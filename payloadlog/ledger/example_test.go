package ledger_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"log/slog"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/payloadlog/ledger"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

func Example() {
	ctx := context.Background()
	keys, err := ledger.NewKeys("use a random secret, such as the master key")
	if err != nil {
		log.Fatal(err)
	}
	gateway, err := mcpgov.New(mcpgov.Options{Store: memory.New(), Ledger: keys, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		log.Fatal(err)
	}
	ana := access.Actor{Name: "ana", Tenant: "acme", Roles: []access.Role{access.Admin}}
	if _, err := gateway.Admin(ana, "acme").Clients().Put(ctx, clientapp.Client{Name: "helpdesk"}); err != nil {
		log.Fatal(err)
	}
	var export bytes.Buffer
	if err := gateway.ExportAudit(ctx, ana, payloadlog.Query{Tenant: "acme"}, &export); err != nil {
		log.Fatal(err)
	}
	edited := bytes.ReplaceAll(export.Bytes(), []byte(`"ana"`), []byte(`"bob"`))

	_, err = ledger.Verify(&export, []string{keys.Public()})
	fmt.Println(err)
	_, err = ledger.Verify(bytes.NewReader(edited), []string{keys.Public()})
	fmt.Println(err)
	fmt.Println(gateway.Close(ctx))
	// Output:
	// <nil>
	// line 3: a change of revision 1 was edited
	// <nil>
}
