package soap_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestMetroTakesOnlyRequestsWithTheHeadersThatItsDescriptionDemands(t *testing.T) {
	base := startJava(t, "testdata/Metro.java", "jaxws-rt", "wss4j", "xmlsec", "slf4j-api", "commons-logging", "javax.activation")
	const name, greeting = `{"name":"Ana"}`, `{"return":"Hello, Ana"}`

	for _, service := range []string{"/w3c", "/soap12", "/submission"} {
		t.Run(service[1:], func(t *testing.T) {
			url := base + service
			description := descriptionOf(t, url)
			if service == "/submission" { // Metro writes no assertion for this version.
				description = strings.Replace(description, "<soap:binding", `<UsingAddressing xmlns="http://schemas.xmlsoap.org/ws/2004/08/addressing/policy"/><soap:binding`, 1)
			}
			p := publishAt(t, url, description)
			for _, operation := range []string{"byDefault", "bySOAPAction", "byStatedAction"} {
				p.returns(t, operation, name, greeting)
			}
			// Metro states every action. Those that it need not are the ones that the gateway works out.
			unstated := publishAt(t, url, description, `Action="http://greeter.test/Greeter/byDefaultRequest"`, `Unstated=""`,
				`wsam:Action="urn:greeter:soap"`, ``, `"urn:greeter:stated"`, `"urn:greeter:wrong"`)
			unstated.returns(t, "byDefault", name, greeting)
			unstated.returns(t, "bySOAPAction", name, greeting)
			assert.Contains(t, unstated.faults(t, "byStatedAction", name), "ActionNotSupported")

			without := publishAt(t, url, description, "Addressing", "Nothing")
			assert.Contains(t, without.faults(t, "byDefault", name), "HeaderRequired")
		})
	}

	t.Run("a Timestamp beside a token", func(t *testing.T) {
		url := base + "/secure"
		description := descriptionOf(t, url)
		// The part of Metro that would write this policy is not in Debian.
		p := publishAt(t, url, description, "<soap:binding", `<wsp:Policy xmlns:sp="http://docs.oasis-open.org/ws-sx/ws-securitypolicy/200702">
			<sp:TransportBinding><wsp:Policy><sp:IncludeTimestamp/></wsp:Policy></sp:TransportBinding></wsp:Policy><soap:binding`)
		without := publishAt(t, url, description)
		for _, digest := range []bool{false, true} {
			profile := mapping.AuthProfile{Type: mapping.WSSecurity, Username: "ana", Secret: "shop", Digest: digest}
			shop{published: p}.authenticate(t, profile, "sesame")
			p.returns(t, "byDefault", name, greeting)
			shop{published: without}.authenticate(t, profile, "sesame")
			assert.Contains(t, without.faults(t, "byDefault", name), "Security")
		}
	})
}
