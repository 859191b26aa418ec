// Serves services that require WS-Addressing with Metro, the reference implementation of
// JAX-WS, which writes their WSDLs. One also has Apache WSS4J check its Security header.
// It prints their base URL, and ends with its input.

import com.sun.net.httpserver.HttpServer;
import com.sun.xml.ws.developer.MemberSubmissionAddressing;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Set;
import java.util.logging.LogManager;
import javax.jws.WebMethod;
import javax.jws.WebParam;
import javax.jws.WebService;
import javax.jws.soap.SOAPBinding;
import javax.xml.namespace.QName;
import javax.xml.ws.Action;
import javax.xml.ws.Endpoint;
import javax.xml.ws.ProtocolException;
import javax.xml.ws.handler.MessageContext;
import javax.xml.ws.handler.soap.SOAPHandler;
import javax.xml.ws.handler.soap.SOAPMessageContext;
import javax.xml.ws.soap.Addressing;
import org.apache.ws.security.WSConstants;
import org.apache.ws.security.WSPasswordCallback;
import org.apache.ws.security.WSSecurityEngine;
import org.apache.ws.security.WSSecurityException;
import org.apache.ws.security.handler.WSHandler;

public class Metro {
    @WebService(name = "Greeter", targetNamespace = "http://greeter.test/")
    @SOAPBinding(style = SOAPBinding.Style.RPC)
    public interface Greeter {
        String byDefault(@WebParam(name = "name") String name);

        @WebMethod(action = "urn:greeter:soap")
        String bySOAPAction(@WebParam(name = "name") String name);

        @Action(input = "urn:greeter:stated")
        String byStatedAction(@WebParam(name = "name") String name);
    }

    public static class Greetings implements Greeter {
        public String byDefault(String name) { return "Hello, " + name; }
        public String bySOAPAction(String name) { return "Hello, " + name; }
        public String byStatedAction(String name) { return "Hello, " + name; }
    }

    @WebService(endpointInterface = "Metro$Greeter", targetNamespace = "http://greeter.test/")
    @Addressing(required = true)
    public static class W3C extends Greetings {}

    @WebService(endpointInterface = "Metro$Greeter", targetNamespace = "http://greeter.test/")
    @MemberSubmissionAddressing(required = true, validation = MemberSubmissionAddressing.Validation.STRICT)
    public static class Submission extends Greetings {}

    // Demands a Timestamp and the UsernameToken of a user whose password is "sesame".
    static class Security extends WSHandler implements SOAPHandler<SOAPMessageContext> {
        public boolean handleMessage(SOAPMessageContext context) {
            if ((Boolean) context.get(MessageContext.MESSAGE_OUTBOUND_PROPERTY)) return true;
            try {
                var found = new WSSecurityEngine().processSecurityHeader(context.getMessage().getSOAPPart(), null,
                    callbacks -> ((WSPasswordCallback) callbacks[0]).setPassword("sesame"), null);
                if (found == null || !checkReceiverResultsAnyOrder(found, List.of(WSConstants.TS, WSConstants.UT))) {
                    throw new WSSecurityException(WSSecurityException.INVALID_SECURITY);
                }
                return true;
            } catch (WSSecurityException e) {
                throw new ProtocolException(e.getMessage());
            }
        }

        public Set<QName> getHeaders() { return Set.of(new QName(WSConstants.WSSE_NS, "Security")); }
        public boolean handleFault(SOAPMessageContext context) { return true; }
        public void close(MessageContext context) {}
        public Object getOption(String key) { return null; }
        public Object getProperty(Object context, String key) { return null; }
        public void setProperty(Object context, String key, Object value) {}
        public String getPassword(Object context) { return null; }
        public void setPassword(Object context, String password) {}
    }

    public static void main(String[] args) throws Exception {
        Thread.currentThread().setContextClassLoader(Metro.class.getClassLoader()); // It compiled this file.
        LogManager.getLogManager().reset(); // It logs a stack trace for each refusal.
        var server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        Endpoint.create(new W3C()).publish(server.createContext("/w3c"));
        Endpoint.create(javax.xml.ws.soap.SOAPBinding.SOAP12HTTP_BINDING, new W3C()).publish(server.createContext("/soap12"));
        Endpoint.create(new Submission()).publish(server.createContext("/submission"));
        var secure = Endpoint.create(new W3C());
        secure.getBinding().setHandlerChain(List.of(new Security()));
        secure.publish(server.createContext("/secure"));
        server.start();
        System.out.printf("\"http://127.0.0.1:%d\"%n", server.getAddress().getPort());
        System.in.readAllBytes();
        System.exit(0);
    }
}
