package clientapp_test

import (
	"fmt"
	"time"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

func Example() {
	expiry := time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)
	key := clientapp.Key{Name: "nightly", ExpiresAt: expiry, Claims: access.Claims{Roles: []string{"agent"}}}

	fmt.Println(key.Status(expiry.Add(-time.Second)))
	fmt.Println(key.Status(expiry))
	// Output:
	// valid
	// expired
}
