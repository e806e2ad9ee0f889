/** A class that is added to the class path late. */
public class OnDisk {}
