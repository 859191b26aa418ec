package wsdl_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl"
)

func TestALocalElementIsQualifiedOnlyIfItsFormSaysSo(t *testing.T) {
	const plain, qualified = `<ns1:Op><a>1</a></ns1:Op>`, `<ns1:Op><ns1:a>1</ns1:a></ns1:Op>`
	for _, c := range []struct{ schema, element, want string }{
		{``, ``, plain},
		{``, `form="qualified"`, qualified},
		{`elementFormDefault="qualified"`, ``, qualified},
		{`elementFormDefault="qualified"`, `form="unqualified"`, plain},
	} {
		api, err := wsdl.Import([]byte(varied(`<schema `, `<schema `+c.schema+` `, `<element name="a" `, `<element name="a" `+c.element+` `)))
		require.NoError(t, err)
		assert.Contains(t, envelope(t, api, `{"a":1}`), c.want, c)
	}
}
