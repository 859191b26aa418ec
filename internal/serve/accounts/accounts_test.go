package accounts

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/toolset/account"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A version that derived other keys would take every stored connection for one that has ended.
func TestTheKeyOfAConnectionIsPartOfTheStorageFormat(t *testing.T) {
	p := party{pairing{"profile", "target", true}, "client", account.Holder{Subject: "ana", Issuer: "https://id.test", TokenSubject: "1"}}
	connectable := catalog.Connectable{
		Epoch: txn.Epoch{Server: "1", URL: "2"}, Target: &mapping.Target{URL: "https://wiki.test/mcp"},
		Profile: &mapping.AuthProfile{Issuer: "https://wiki.test", AuthURL: "https://wiki.test/a", TokenURL: "https://wiki.test/t", ClientID: "gateway"},
	}
	assert.Equal(t, "profile.6jfj55fhniz6voplm5jydstzdqi4tjvf.odn2zx5k4wlr25i3cvdllg4af2pezpco", p.connectionID(connectable, ""))
}
