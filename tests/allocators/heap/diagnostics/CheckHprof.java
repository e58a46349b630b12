// usage: java -cp JAR CheckHprof.java DUMP ARRAY_LENGTH ITEM_BYTES
// Reads a dump from dump_sample with VisualVM's heap library, and compares it with what sample_heap.h describes.
import java.io.File;
import java.util.*;
import org.graalvm.visualvm.lib.jfluid.heap.*;

public class CheckHprof {
  static int failures = 0;

  static void expect(String what, Object found, Object wanted) {
    if (String.valueOf(found).equals(String.valueOf(wanted))) return;
    System.err.println(what + " is " + found + ", but should be " + wanted);
    ++failures;
  }

  static Instance only(Heap heap, String name) {
    List<Instance> instances = heap.getJavaClassByName(name).getInstances();
    expect("the count of " + name, instances.size(), 1);
    return instances.get(0);
  }

  static Object valueOf(Object item) {
    return ((Instance) item).getValueOfField("value");
  }

  static String describe(Instance instance) {
    String name = instance.getJavaClass().getName();
    return name.equals("Item") ? "Item " + valueOf(instance) : name;
  }

  public static void main(String[] arguments) throws Exception {
    Heap heap = HeapFactory.createHeap(new File(arguments[0]));
    expect("the count of Item", heap.getJavaClassByName("Item").getInstancesCount(), 30_006);
    expect("the class of a dead loader", heap.getJavaClassByName("Gone"), null);

    Instance sample = only(heap, "Sample");
    expect("the superclass", sample.getJavaClass().getSuperClass().getName(), "SampleBase");
    Map.of("b", -2, "j", 0x0102030405060708L, "z", true, "c", 'Q', "d", 2.5, "s", -300, "f", 1.5)
        .forEach((field, value) -> expect("Sample." + field, sample.getValueOfField(field), value));
    long sum = 0;
    for (Object item = sample.getValueOfField("list"); item != null; item = ((Instance) item).getValueOfField("next")) {
      sum += (Integer) valueOf(item);
    }
    expect("the list's sum", sum, 210_000);

    List<Instance> items = ((ObjectArrayInstance) sample.getValueOfField("items")).getValues();
    List<String> bytes = ((PrimitiveArrayInstance) items.get(0)).getValues();
    expect("the byte[]", bytes.size() + " " + bytes.get(bytes.size() - 1), "3145728 77");
    expect("the other items", items.get(1) + " " + valueOf(items.get(2)), "null 1");

    long length = Long.parseLong(arguments[1]);
    long mostLongs = (0xffffffffL - 18) / 8;
    List<String> longs = ((PrimitiveArrayInstance) only(heap, "long[]")).getValues();
    expect("the long[]", longs.size() + " " + longs.get(0), Math.min(length, mostLongs) + " 11");
    if (length <= mostLongs) expect("the last long", longs.get(longs.size() - 1), 22);

    JavaClass sampleClass = sample.getJavaClass();
    expect("Sample.count", sampleClass.getValueOfStaticField("count"), 42);
    expect("Sample.cached", valueOf(sampleClass.getValueOfStaticField("cached")), 4);
    Object numbers = sampleClass.getValueOfStaticField("NUMBERS");
    expect("Sample.NUMBERS", new ArrayList<>(((PrimitiveArrayInstance) numbers).getValues()), "[1, -2, 3]");
    expect("the referent", valueOf(only(heap, "java.lang.ref.WeakReference").getValueOfField("referent")), 5);

    JavaClass plugin = only(heap, "com.example.Plugin").getJavaClass();
    expect("Plugin's loader", plugin.getClassLoader(), only(heap, "java.lang.ClassLoader"));
    expect("Plugin.kept", valueOf(plugin.getValueOfStaticField("kept")), 6);

    Map<String, Set<String>> roots = new TreeMap<>();
    Set<Long> stickyClasses = new HashSet<>();
    for (GCRoot root : heap.getGCRoots()) {
      roots.computeIfAbsent(root.getKind(), kind -> new TreeSet<>()).add(describe(root.getInstance()));
      if (root.getKind().equals(GCRoot.STICKY_CLASS)) stickyClasses.add(root.getInstance().getInstanceId());
      if (root instanceof JavaFrameGCRoot) {
        Instance thread = ((JavaFrameGCRoot) root).getThreadGCRoot().getInstance();
        expect("a local's thread", thread.getValueOfField("tid"), 1);
      }
    }
    expect("the locals", roots.get(GCRoot.JAVA_FRAME),
        "[Item 2, Sample, com.example.Plugin, java.lang.ref.WeakReference, long[]]");
    expect("the locks", roots.get(GCRoot.MONITOR_USED), "[Item 2]");
    expect("the globals", roots.get(GCRoot.JNI_GLOBAL), "[Item 3]");
    expect("Sample's being a root", stickyClasses.contains(sampleClass.getJavaClassId()), true);
    expect("Plugin's being a root", stickyClasses.contains(plugin.getJavaClassId()), false);
    expect("the way to a root", describe(items.get(2).getNearestGCRootPointer()), "java.lang.Object[]");
    expect("what the array retains", ((Instance) sample.getValueOfField("items")).getRetainedSize() >> 20, 3);
    expect("an Item's size", items.get(2).getSize(), arguments[2]);
    System.exit(failures == 0 ? 0 : 1);
  }
}
